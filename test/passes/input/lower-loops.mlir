// RUN: ingot-compile %s -o %t.ingot
// RUN: ingot-run %t.ingot --function=switch --input=5 --expected-output=50
// RUN: ingot-run %t.ingot --function=switch --input=2 --expected-output=20
// RUN: ingot-run %t.ingot --function=switch --input=3 --expected-output=-1
// RUN: ingot-run %t.ingot --function=forall --input=4xf32=1,2,3,4 --expected-output=4xf32=-3,-4,-1,-2
// RUN: ingot-run %t.ingot --function=count --input=-56 --input=1 --expected-output=200
// RUN: %exits 1 ingot-run %t.ingot --function=count --input=9 --input=0 2>&1 | FileCheck %s

func.func @switch(%i: index) -> i32 {
  %r = scf.index_switch %i -> i32
  case 2 {
    %c = arith.constant 20 : i32
    scf.yield %c : i32
  }
  case 5 {
    %c = scf.execute_region -> i32 {
      %inner = arith.constant 50 : i32
      scf.yield %inner : i32
    }
    scf.yield %c : i32
  }
  default {
    %c = arith.constant -1 : i32
    scf.yield %c : i32
  }
  return %r : i32
}

func.func @forall(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = arith.constant 2 : index
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %x) -> tensor<4xf32> {
    %other = arith.subi %two, %i : index
    %half = tensor.extract_slice %x[%other] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %negated = arith.negf %half : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %negated into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// CHECK: is a loop with step 0, below 1
func.func @count(%end: i8, %step: i8) -> i32 {
  %begin = arith.constant 0 : i8
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = scf.for unsigned %i = %begin to %end step %step iter_args(%n = %zero) -> i32 : i8 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  return %r : i32
}
