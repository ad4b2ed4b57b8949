// RUN: ingot-opt --ingot-input-pipeline --ingot-global-pipeline --ingot-flow-form-regions %s | FileCheck %s

!scores = tensor<16x16xf32>
#all = affine_map<(i, j) -> (i, j)>

// Both products, the mask and the softmax share a region, even if their zeros are wanted elsewhere.
// CHECK-LABEL: @causal
// CHECK: flow.region
// CHECK-NOT: "reduction"
// CHECK: flow.region
// CHECK-NOT: flow.region
// CHECK: arith.cmpi sle
// CHECK-NOT: flow.region
// CHECK: math.exp
// CHECK-NOT: flow.region
func.func @causal(%q: !scores, %k: !scores, %v: !scores) -> (!scores, !scores) {
  %zeros = arith.constant dense<0.0> : !scores
  %hidden = arith.constant 0xFF800000 : f32
  %products = linalg.matmul ins(%q, %k : !scores, !scores) outs(%zeros : !scores) -> !scores
  %empty = tensor.empty() : !scores
  %scores = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%products : !scores) outs(%empty : !scores) {
  ^bb0(%product: f32, %unread: f32):
    %query = linalg.index 0 : index
    %key = linalg.index 1 : index
    %seen = arith.cmpi sle, %key, %query : index
    %score = arith.select %seen, %product, %hidden : f32
    linalg.yield %score : f32
  } -> !scores
  %weights = nn.softmax %scores axis 1 : !scores
  %y = linalg.matmul ins(%weights, %v : !scores, !scores) outs(%zeros : !scores) -> !scores
  return %y, %zeros : !scores, !scores
}

// Weights that are a result must be stored anyway.
// CHECK-LABEL: @weights_wanted
// CHECK-COUNT-3: flow.region
func.func @weights_wanted(%q: !scores, %k: !scores, %v: !scores) -> (!scores, !scores) {
  %zeros = arith.constant dense<0.0> : !scores
  %scores = linalg.matmul ins(%q, %k : !scores, !scores) outs(%zeros : !scores) -> !scores
  %weights = nn.softmax %scores axis 1 : !scores
  %y = linalg.matmul ins(%weights, %v : !scores, !scores) outs(%zeros : !scores) -> !scores
  return %y, %weights : !scores, !scores
}
