// RUN: ingot-opt %s --ingot-stream-pack-constants | FileCheck %s

!a = !stream.resource<@a>
!b = !stream.resource<@b>

// The sections are: for the initializer alone, for @a, and for both devices.
// CHECK: hal.constant_pool size 194 offsets [0, 64, 128, 192]
// CHECK-SAME: values [dense<9> : tensor<3xi8>, dense<0> : tensor<2xi32>, dense<1> : tensor<5xi8>, dense<2> : tensor<2xi8>]
// CHECK: util.initializer
// CHECK-DAG: stream.pool[0 for 3] : !stream.resource<@a>
// CHECK-DAG: stream.pool[64 for 69] : !stream.resource<@a>
// CHECK-DAG: stream.pool[192 for 2] : !stream.resource<@a>
// CHECK-DAG: stream.pool[192 for 2] : !stream.resource<@b>
util.initializer {
  %0 = stream.constant(dense<9> : tensor<3xi8>) : !a
  util.return
}

// CHECK-LABEL: @reader
// CHECK: %[[BASE:.+]] = util.global.load @constants.a :
// CHECK: stream.view %[[BASE]][%c0 for %c8]
// CHECK: stream.view %[[BASE]][%c0_{{.+}} for %c8_{{.+}}]
// CHECK: stream.view %[[BASE]][%c64 for %c5]
func.func @reader() {
  %zeros = stream.constant(dense<0> : tensor<2xi32>) : !a
  %same_bytes = stream.constant(dense<0.0> : tensor<f64>) : !a
  %ones = stream.constant(dense<1> : tensor<5xi8>) : !a
  %here = stream.constant(dense<2> : tensor<2xi8>) : !a
  %there = stream.constant(dense<2> : tensor<2xi8>) : !b
  return
}
