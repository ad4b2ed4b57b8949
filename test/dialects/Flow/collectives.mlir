// RUN: ingot-opt %s --split-input-file --verify-diagnostics | ingot-opt --split-input-file | FileCheck %s

// CHECK-LABEL: @result_types
func.func @result_types(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>)
    -> (tensor<?x4xf32>, tensor<?x8xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<2x?x4xf32>,
        tensor<2x?x4xf32>) {
  // CHECK: :2 = flow.all_reduce addf %arg0, %arg1 on [@d0, @d1] : tensor<?x4xf32>
  %sum:2 = flow.all_reduce addf %a, %b on [@d0, @d1] : tensor<?x4xf32>
  // CHECK: :2 = flow.all_gather %arg0, %arg1 axis 1 on [@d0, @d1] : tensor<?x4xf32>
  %whole:2 = flow.all_gather %a, %b axis 1 on [@d0, @d1] : tensor<?x4xf32>
  // CHECK: :2 = flow.reduce_scatter maximumf %arg0, %arg1 axis 1 on [@d0, @d1] : tensor<?x4xf32>
  %part:2 = flow.reduce_scatter maximumf %a, %b axis 1 on [@d0, @d1] : tensor<?x4xf32>
  // CHECK: :2 = flow.all_to_all %arg0, %arg1 split 1 concat 0 on [@d0, @d1] : tensor<?x4xf32>
  %mine:2 = flow.all_to_all %a, %b split 1 concat 0 on [@d0, @d1] : tensor<?x4xf32>
  // CHECK: %[[STACK:.+]] = flow.tensor.collect %arg0, %arg1 to @d0 : tensor<?x4xf32>
  %stack = flow.tensor.collect %a, %b to @d0 : tensor<?x4xf32>
  // CHECK: flow.tensor.collect %[[STACK]], %[[STACK]] part 1 to @d1 : tensor<2x?x4xf32>
  %parts = flow.tensor.collect %stack, %stack part 1 to @d1 : tensor<2x?x4xf32>
  return %sum#1, %whole#0, %part#1, %mine#0, %stack, %parts : tensor<?x4xf32>, tensor<?x8xf32>,
      tensor<?x2xf32>, tensor<?x2xf32>, tensor<2x?x4xf32>, tensor<2x?x4xf32>
}

// -----

func.func @too_few_devices(%a: tensor<4xf32>) {
  // expected-error @+1 {{has 2 tensors for 1 devices}}
  %r:2 = flow.all_reduce addf %a, %a on [@d0] : tensor<4xf32>
  return
}

// -----

func.func @repeated_device(%a: tensor<4xf32>) {
  // expected-error @+1 {{names @d0 twice}}
  %r:2 = flow.all_gather %a, %a axis 0 on [@d0, @d0] : tensor<4xf32>
  return
}

// -----

func.func @no_members() {
  // expected-error @+1 {{takes one or more tensors of the same type}}
  flow.all_gather axis 0 on [] : tensor<4xf32>
  return
}

// -----

func.func @two_types(%a: tensor<4xf32>, %b: tensor<5xf32>) {
  // expected-error @+1 {{takes one or more tensors of the same type}}
  %r:2 = "flow.all_gather"(%a, %b) <{axis = 0 : i64, devices = [@d0, @d1]}>
      : (tensor<4xf32>, tensor<5xf32>) -> (tensor<9xf32>, tensor<9xf32>)
  return
}

// -----

func.func @wrong_kind(%a: tensor<4xi32>) {
  // expected-error @+1 {{cannot combine 'i32' elements with addf}}
  %r:2 = flow.all_reduce addf %a, %a on [@d0, @d1] : tensor<4xi32>
  return
}

// -----

func.func @assign(%a: tensor<4xi32>) {
  // expected-error @+1 {{cannot combine elements with assign}}
  %r:2 = flow.reduce_scatter assign %a, %a axis 0 on [@d0, @d1] : tensor<4xi32>
  return
}

// -----

func.func @no_such_axis(%a: tensor<4xf32>) {
  // expected-error @+1 {{has axis 1, but its input has rank 1}}
  %r:2 = flow.all_to_all %a, %a split 0 concat 1 on [@d0, @d1] : tensor<4xf32>
  return
}

// -----

func.func @uneven(%a: tensor<5xf32>) {
  // expected-error @+1 {{cannot split extent 5 evenly among 2 devices}}
  %r:2 = flow.reduce_scatter addf %a, %a axis 0 on [@d0, @d1] : tensor<5xf32>
  return
}

// -----

func.func @parts_of_another_count(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{takes parts of 2 tensors, so their first extent must be 2 too}}
  %r = flow.tensor.collect %a, %a part 0 to @d0 : tensor<3x4xf32>
  return
}

// -----

func.func @no_such_part(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{takes part 2 of 2}}
  %r = flow.tensor.collect %a, %a part 2 to @d0 : tensor<2x4xf32>
  return
}
