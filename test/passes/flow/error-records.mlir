// RUN: ingot-compile %s --compile-to=flow -o - | FileCheck %s --check-prefix=FLOW
// RUN: ingot-compile %s --compile-to=hal -o - | FileCheck %s --check-prefix=HAL

// Two checks that differ only in their nodes share a kernel, and each has its own record.

// FLOW: flow.kernel {{.*}}ingot.has_checks
// FLOW: nn.check_range {{.*}} {ingot.record = 0 : i64}
// FLOW-NOT: flow.kernel
// FLOW: flow.dispatch {{.*}}ingot.checks = ["node 'first': {0} is not a digit"]
// FLOW: flow.dispatch {{.*}}ingot.checks = ["node 'second': {0} is not a digit"]

// HAL: %[[RECORDS:.*]] = hal.command.checks %{{.*}}, ["node 'first': {{.*}}", "node 'second': {{.*}}"]
// HAL-COUNT-2: hal.command.dispatch {{.*}}%[[RECORDS]][

#identity = affine_map<(i) -> (i)>
#elementwise = {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}

func.func @main(%a: tensor<8xindex>, %b: tensor<8xindex>) -> (tensor<8xindex>, tensor<8xindex>) {
  %low = arith.constant 0 : index
  %high = arith.constant 9 : index
  %empty = tensor.empty() : tensor<8xindex>
  %x = linalg.generic #elementwise ins(%a : tensor<8xindex>) outs(%empty : tensor<8xindex>) {
  ^bb0(%value: index, %unused: index):
    %digit = nn.check_range %value in [%low, %high], "{0} is not a digit" loc("first")
    linalg.yield %digit : index
  } -> tensor<8xindex>
  %y = linalg.generic #elementwise ins(%b : tensor<8xindex>) outs(%empty : tensor<8xindex>) {
  ^bb0(%value: index, %unused: index):
    %digit = nn.check_range %value in [%low, %high], "{0} is not a digit" loc("second")
    linalg.yield %digit : index
  } -> tensor<8xindex>
  return %x, %y : tensor<8xindex>, tensor<8xindex>
}
