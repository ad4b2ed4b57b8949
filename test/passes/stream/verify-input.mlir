// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-stream-verify-input

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.device @b targets [#cpu]
func.func @undeclared_target(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{device 'gpu' is not declared; add --target=gpu=TARGET, or name one of: a, b}}
  %y = flow.tensor.transfer %x : tensor<4xf32> to @gpu
  return %y : tensor<4xf32>
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
// expected-error @+1 {{device 'gpu' is not declared}}
func.func @undeclared_argument(%x: tensor<4xf32> {ingot.affinity = @gpu}) {
  return
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
// expected-error @+1 {{device 'gpu' is not declared}}
util.global private @undeclared on @gpu : tensor<4xf32>

// -----

// expected-error @+1 {{the module declares no device}}
module {
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
func.func @not_outlined(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{cannot run on the host; the flow phase must run first}}
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
func.func @unstated_dimensions(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{uses a tensor whose dimensions no flow op states}}
  return %x : tensor<?xf32>
}
