// RUN: ingot-compile %s --compile-to=stream -o - | FileCheck %s

util.global private mutable @total = dense<0.0> : tensor<4xf32>

// The assertion can fail after the update has been submitted.
// CHECK-LABEL: func.func @checks_after_updating
// CHECK: %[[FLAG:.*]] = util.global.load @state.is_consistent
// CHECK: util.check %[[FLAG]], "an earlier call failed
// CHECK: stream.command.dispatch
// CHECK: util.global.store %false{{.*}}, @state.is_consistent
// CHECK: util.check {{.*}}not positive
// CHECK: util.global.store %true{{.*}}, @state.is_consistent
func.func @checks_after_updating(%x: tensor<4xf32>) {
  %sum = func.call @add(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %element = tensor.extract %sum[%first] : tensor<4xf32>
  %is_positive = arith.cmpf ogt, %element, %zero : f32
  cf.assert %is_positive, "not positive"
  return
}

// Nothing can fail after this update.
// CHECK-LABEL: func.func @add
// CHECK: util.check {{.*}}"an earlier call failed
// CHECK-NOT: util.global.store %false{{.*}}, @state.is_consistent
// CHECK: return
func.func @add(%x: tensor<4xf32>) -> tensor<4xf32> {
  %total = util.global.load @total : tensor<4xf32>
  %sum = arith.addf %total, %x : tensor<4xf32>
  util.global.store %sum, @total : tensor<4xf32>
  return %sum : tensor<4xf32>
}
