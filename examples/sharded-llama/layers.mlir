// What one device computes of a Llama. program.py fills in the sizes of a shard, and adds the
// weights and the functions that call these on every device.

// A row for each token.
!rows = tensor<?x${hidden}xf32>
!scale = tensor<${hidden}xf32>
!embedding = tensor<${vocabulary}x${hidden}xf32>
!frequencies = tensor<${half}xf32>
!angles = tensor<?x${half}xf32>
// For each head of keys: its group of queries, then the key, then the value.
!qkv = tensor<${qkv}x${hidden}xf32>
!output = tensor<${hidden}x${queries}xf32>
!gate = tensor<${inner}x${hidden}xf32>
!down = tensor<${hidden}x${inner}xf32>
!head = tensor<${words}x${hidden}xf32>
!logits = tensor<${words}xf32>
!cache = tensor<${context}x${keys}x${depth}xf32>
!entries = tensor<?x${keys}x${depth}xf32>

#each = affine_map<(t, i) -> (t, i)>
#row = affine_map<(t, i) -> (t)>
#column = affine_map<(t, i) -> (i)>
#linear = [affine_map<(t, o, i) -> (t, i)>, affine_map<(t, o, i) -> (o, i)>,
           affine_map<(t, o, i) -> (t, o)>]

func.func private @embed(%tokens: tensor<?xi64>, %table: !embedding, %count: index) -> !rows {
  %empty = tensor.empty(%count) : !rows
  %x = linalg.generic {indexing_maps = [#row, #each], iterator_types = ["parallel", "parallel"]}
      ins(%tokens : tensor<?xi64>) outs(%empty : !rows) {
  ^bb0(%token: i64, %_: f32):
    %word = arith.index_cast %token : i64 to index
    %i = linalg.index 1 : index
    %element = tensor.extract %table[%word, %i] : !embedding
    linalg.yield %element : f32
  } -> !rows
  return %x : !rows
}

// The cosines and sines of the rotary embedding, from position %start on.
func.func private @angles(%frequencies: !frequencies, %start: index, %count: index)
    -> (!angles, !angles) {
  %empty = tensor.empty(%count) : !angles
  %angles = linalg.generic {indexing_maps = [#column, #each],
                            iterator_types = ["parallel", "parallel"]}
      ins(%frequencies : !frequencies) outs(%empty : !angles) {
  ^bb0(%frequency: f32, %_: f32):
    %t = linalg.index 0 : index
    %position = arith.addi %start, %t : index
    %integer = arith.index_cast %position : index to i32
    %real = arith.sitofp %integer : i32 to f32
    %angle = arith.mulf %real, %frequency : f32
    linalg.yield %angle : f32
  } -> !angles
  %cos = math.cos %angles : !angles
  %sin = math.sin %angles : !angles
  return %cos, %sin : !angles, !angles
}

func.func private @normalize(%x: !rows, %scale: !scale, %count: index) -> !rows {
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%count] : tensor<?xf32>
  %squares = linalg.generic {indexing_maps = [#each, #row],
                             iterator_types = ["parallel", "reduction"]}
      ins(%x : !rows) outs(%zeros : tensor<?xf32>) {
  ^bb0(%element: f32, %sum: f32):
    %square = arith.mulf %element, %element : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %y = linalg.generic {indexing_maps = [#each, #row, #column, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x, %squares, %scale : !rows, tensor<?xf32>, !scale) outs(%x : !rows) {
  ^bb0(%element: f32, %sum: f32, %factor: f32, %_: f32):
    %width = arith.constant ${hidden}.0 : f32
    %epsilon = arith.constant ${epsilon} : f32
    %mean = arith.divf %sum, %width : f32
    %padded = arith.addf %mean, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %unit = arith.mulf %element, %inverse : f32
    %scaled = arith.mulf %unit, %factor : f32
    linalg.yield %scaled : f32
  } -> !rows
  return %y : !rows
}

!flat = tensor<?x${qkv}xf32>
!halves = tensor<?x${keys}x${slots}x2x${half}xf32>
!heads = tensor<?x${keys}x${slots}x${depth}xf32>
!queries = tensor<?x${keys}x${group}x${depth}xf32>
#halves = affine_map<(t, k, g, s, i) -> (t, k, g, s, i)>
#other_half = affine_map<(t, k, g, s, i) -> (t, k, g, 1 - s, i)>
#angle = affine_map<(t, k, g, s, i) -> (t, i)>

// This device's heads of queries, keys and values, the first two rotated.
func.func private @project(%x: !rows, %weights: !qkv, %cos: !angles, %sin: !angles, %count: index)
    -> (!queries, !entries, !entries) {
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%count] : !flat
  %flat = linalg.contract indexing_maps = #linear
      ins(%x, %weights : !rows, !qkv) outs(%zeros : !flat) -> !flat
  %halves = nn.reshape %flat : !flat -> !halves{%count}
  %turned = linalg.generic {
      indexing_maps = [#halves, #other_half, #angle, #angle, #halves],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
      ins(%halves, %halves, %cos, %sin : !halves, !halves, !angles, !angles)
      outs(%halves : !halves) {
  ^bb0(%own: f32, %other: f32, %c: f32, %s: f32, %_: f32):
    %first = arith.constant 0 : index
    %side = linalg.index 3 : index
    %is_first = arith.cmpi eq, %side, %first : index
    %minus = arith.negf %s : f32
    %signed = arith.select %is_first, %minus, %s : f32
    %along = arith.mulf %own, %c : f32
    %across = arith.mulf %other, %signed : f32
    %sum = arith.addf %along, %across : f32
    linalg.yield %sum : f32
  } -> !halves
  %rotated = nn.reshape %turned : !halves -> !heads{%count}
  %plain = nn.reshape %flat : !flat -> !heads{%count}
  %q = tensor.extract_slice %rotated[0, 0, 0, 0] [%count, ${keys}, ${group}, ${depth}] [1, 1, 1, 1]
      : !heads to !queries
  %k = tensor.extract_slice %rotated[0, 0, ${group}, 0] [%count, ${keys}, 1, ${depth}] [1, 1, 1, 1]
      : !heads to !entries
  %v = tensor.extract_slice %plain[0, 0, ${last_slot}, 0] [%count, ${keys}, 1, ${depth}] [1, 1, 1, 1]
      : !heads to !entries
  return %q, %k, %v : !queries, !entries, !entries
}

// The cache with %new at %start, and all its entries up to there.
func.func private @append(%cache: !cache, %new: !entries, %start: index, %count: index)
    -> (!cache, !entries) {
  %end = arith.addi %start, %count : index
  %longer = tensor.insert_slice %new into %cache[%start, 0, 0] [%count, ${keys}, ${depth}] [1, 1, 1]
      : !entries into !cache
  %all = tensor.extract_slice %longer[0, 0, 0] [%end, ${keys}, ${depth}] [1, 1, 1]
      : !cache to !entries
  return %longer, %all : !cache, !entries
}

!scores = tensor<${keys}x${group}x?x?xf32>
!mixed = tensor<?x${queries}xf32>
#score = affine_map<(k, g, t, p) -> (k, g, t, p)>
#query = affine_map<(k, g, t, p, d) -> (t, k, g, d)>
#entry = affine_map<(k, g, t, p, d) -> (p, k, d)>
#weight = affine_map<(k, g, t, p, d) -> (k, g, t, p)>

// What this device's heads add to each row, and its two caches.
func.func private @attend(%x: !rows, %scale: !scale, %qkv: !qkv, %output: !output, %keys: !cache,
                          %values: !cache, %cos: !angles, %sin: !angles, %start: index,
                          %count: index) -> (!rows, !cache, !cache) {
  %normal = call @normalize(%x, %scale, %count) : (!rows, !scale, index) -> !rows
  %new:3 = call @project(%normal, %qkv, %cos, %sin, %count)
      : (!rows, !qkv, !angles, !angles, index) -> (!queries, !entries, !entries)
  %k:2 = call @append(%keys, %new#1, %start, %count)
      : (!cache, !entries, index, index) -> (!cache, !entries)
  %v:2 = call @append(%values, %new#2, %start, %count)
      : (!cache, !entries, index, index) -> (!cache, !entries)

  %zero = arith.constant 0.0 : f32
  %end = arith.addi %start, %count : index
  %no_scores = tensor.splat %zero[%count, %end] : !scores
  %products = linalg.contract indexing_maps = [#query, #entry, #weight]
      ins(%new#0, %k#1 : !queries, !entries) outs(%no_scores : !scores) -> !scores
  %scores = linalg.generic {indexing_maps = [#score, #score],
                            iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%products : !scores) outs(%products : !scores) {
  ^bb0(%product: f32, %_: f32):
    %factor = arith.constant ${score_scale} : f32
    %never = arith.constant 0xFF800000 : f32
    %t = linalg.index 2 : index
    %p = linalg.index 3 : index
    %now = arith.addi %start, %t : index
    %is_past = arith.cmpi sle, %p, %now : index
    %scaled = arith.mulf %product, %factor : f32
    %masked = arith.select %is_past, %scaled, %never : f32
    linalg.yield %masked : f32
  } -> !scores
  %weights = nn.softmax %scores axis 3 : !scores
  %no_heads = tensor.splat %zero[%count] : !queries
  %heads = linalg.contract indexing_maps = [#weight, #entry, #query]
      ins(%weights, %v#1 : !scores, !entries) outs(%no_heads : !queries) -> !queries

  %mixed = nn.reshape %heads : !queries -> !mixed{%count}
  %zeros = tensor.splat %zero[%count] : !rows
  %y = linalg.contract indexing_maps = #linear
      ins(%mixed, %output : !mixed, !output) outs(%zeros : !rows) -> !rows
  return %y, %k#0, %v#0 : !rows, !cache, !cache
}

!inner = tensor<?x${inner}xf32>

// What this device's part of the inner layer adds to each row.
func.func private @feed_forward(%x: !rows, %scale: !scale, %gate: !gate, %up: !gate, %down: !down,
                                %count: index) -> !rows {
  %normal = call @normalize(%x, %scale, %count) : (!rows, !scale, index) -> !rows
  %zero = arith.constant 0.0 : f32
  %no_inner = tensor.splat %zero[%count] : !inner
  %gates = linalg.contract indexing_maps = #linear
      ins(%normal, %gate : !rows, !gate) outs(%no_inner : !inner) -> !inner
  %raised = linalg.contract indexing_maps = #linear
      ins(%normal, %up : !rows, !gate) outs(%no_inner : !inner) -> !inner
  %inner = linalg.map ins(%gates, %raised : !inner, !inner) outs(%gates : !inner)
      (%g: f32, %u: f32, %_: f32) {
    %one = arith.constant 1.0 : f32
    %minus = arith.negf %g : f32
    %power = math.exp %minus : f32
    %divisor = arith.addf %one, %power : f32
    %silu = arith.divf %g, %divisor : f32
    %gated = arith.mulf %silu, %u : f32
    linalg.yield %gated : f32
  }
  %zeros = tensor.splat %zero[%count] : !rows
  %y = linalg.contract indexing_maps = #linear
      ins(%inner, %down : !inner, !down) outs(%zeros : !rows) -> !rows
  return %y : !rows
}

// The last token's logits for this device's part of the vocabulary.
func.func private @predict(%x: !rows, %scale: !scale, %head: !head, %count: index) -> !logits {
  %one = arith.constant 1 : index
  %last = arith.subi %count, %one : index
  %row = tensor.extract_slice %x[%last, 0] [%one, ${hidden}] [1, 1] : !rows to !rows
  %normal = call @normalize(%row, %scale, %one) : (!rows, !scale, index) -> !rows
  %vector = nn.reshape %normal : !rows -> tensor<1x${hidden}xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x${words}xf32>
  %product = linalg.contract indexing_maps = #linear
      ins(%vector, %head : tensor<1x${hidden}xf32>, !head)
      outs(%zeros : tensor<1x${words}xf32>) -> tensor<1x${words}xf32>
  %logits = nn.reshape %product : tensor<1x${words}xf32> -> !logits
  return %logits : !logits
}
