// RUN: ingot-opt --ingot-input-structure-control-flow %s | FileCheck %s

// CHECK-LABEL: func @branch
// CHECK-NOT:     {{ cf\.}}
// CHECK:         scf.if
// CHECK-NOT:     {{ cf\.}}
func.func @branch(%which: i1, %a: f32, %b: f32) -> f32 {
  cf.cond_br %which, ^done(%a : f32), ^done(%b : f32)
^done(%chosen: f32):
  return %chosen : f32
}

// CHECK-LABEL: func @cases
// CHECK-SAME:    (%[[WHICH:.+]]: index, %[[A:.+]]: f32, %[[B:.+]]: f32)
// CHECK:         %[[SEVEN:.+]] = arith.constant 7
// CHECK:         %[[SAME:.+]] = arith.cmpi eq, %[[WHICH]], %[[SEVEN]]
// CHECK:         scf.if %[[SAME]]
// CHECK-NEXT:      scf.yield %[[A]]
// CHECK-NEXT:    else
// CHECK-NEXT:      scf.yield %[[B]]
func.func @cases(%which: index, %a: f32, %b: f32) -> f32 {
  %chosen = scf.index_switch %which -> f32
  case 7 {
    %inner = scf.execute_region -> f32 {
      scf.yield %a : f32
    }
    scf.yield %inner : f32
  }
  default {
    scf.yield %b : f32
  }
  return %chosen : f32
}
