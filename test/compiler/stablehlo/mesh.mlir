// DEFINE: %{compile} = ingot-compile -o %t.ingot --target=a=host --target=b=vmvx
// RUN: %{compile} %s
// RUN: ingot-run %t.ingot --input=2xui32=1,2 --input=2xui32=10,4000000000 | FileCheck %s
// RUN: ingot-inspect %t.ingot | FileCheck %s --check-prefix=NAMES

// Each device's three results in turn. The last is gathered, since it is declared whole.
// CHECK:      2xui32=10 4000000000
// CHECK-NEXT: 2xui32=0 0
// CHECK-NEXT: 4xui32=1 2 11 4000000001
// CHECK-NEXT: 2xui32=10 4000000000
// CHECK-NEXT: 2xui32=1 2
// CHECK-NEXT: 4xui32=1 2 11 4000000001

// NAMES: input0@1[1/2]
// NAMES: output0@1[0/1]
// NAMES: output1@1[1/2]

// RUN: not ingot-compile %s -o %t.ingot 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: the program is for 2 devices, but --target declares 1

// RUN: sed 's/"x"=2/"x"=3/' %s | not %{compile} - 2>&1 | FileCheck %s --check-prefix=MESH
// MESH: a mesh does not have each of the program's 2 devices once

// RUN: sed 's/dense<\[\[0, 1/dense<[[0, 7/' %s | not %{compile} - 2>&1 | FileCheck %s --check-prefix=GROUP
// GROUP: 'stablehlo.all_reduce' names device 7, but the program has 2

// RUN: sed 's/stablehlo.maximum/stablehlo.subtract/' %s | not %{compile} - 2>&1 | FileCheck %s --check-prefix=BODY
// BODY: 'stablehlo.all_reduce' must combine by one add

// RUN: sed 's/stablehlo.or/stablehlo.dot_general/' %s | not %{compile} - 2>&1 | FileCheck %s --check-prefix=AUTO
// AUTO: 'stablehlo.dot_general' has a sharded operand, which needs automatic partitioning

module attributes {mhlo.num_partitions = 2 : i32} {
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=2]>, sym_name = "mesh"}> : () -> ()
  func.func @main(%x: tensor<4xui32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>})
      -> (tensor<2xui32>, tensor<4xui32>, tensor<4xui32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
    %same = "stablehlo.or"(%x, %x) : (tensor<4xui32>, tensor<4xui32>) -> tensor<4xui32>
    %r:3 = "sdy.manual_computation"(%same) <{
        in_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>,
        manual_axes = #sdy<manual_axes{"x"}>,
        out_shardings = #sdy.sharding_per_value<[<@mesh, [{}]>, <@mesh, [{"x"}]>, <@mesh, [{"x"}]>]>}> ({
    ^bb0(%piece: tensor<2xui32>):
      %most = "stablehlo.all_reduce"(%piece) <{
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
          replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids}> ({
      ^bb0(%a: tensor<ui32>, %b: tensor<ui32>):
        %c = "stablehlo.maximum"(%a, %b) : (tensor<ui32>, tensor<ui32>) -> tensor<ui32>
        "stablehlo.return"(%c) : (tensor<ui32>) -> ()
      }) : (tensor<2xui32>) -> tensor<2xui32>
      %passed = "stablehlo.collective_permute"(%piece) <{
          source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<2xui32>) -> tensor<2xui32>
      %id = "stablehlo.partition_id"() : () -> tensor<ui32>
      %ids = "stablehlo.broadcast_in_dim"(%id) <{broadcast_dimensions = array<i64>}>
          : (tensor<ui32>) -> tensor<2xui32>
      %sum = "stablehlo.add"(%piece, %ids) : (tensor<2xui32>, tensor<2xui32>) -> tensor<2xui32>
      "sdy.return"(%most, %passed, %sum) : (tensor<2xui32>, tensor<2xui32>, tensor<2xui32>) -> ()
    }) : (tensor<4xui32>) -> (tensor<2xui32>, tensor<4xui32>, tensor<4xui32>)
    return %r#0, %r#1, %r#2 : tensor<2xui32>, tensor<4xui32>, tensor<4xui32>
  }
}
