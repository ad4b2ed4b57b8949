// RUN: ingot-opt %s --split-input-file --ingot-vm-verify --verify-diagnostics

vm.func @good(%x: !vm.tensor, %wait: !vm.fence, %signal: !vm.fence) -> !vm.tensor
    attributes {signature = (tensor<?xf32>) -> tensor<?xf32>} {
  vm.return %x : !vm.tensor
}

// -----

// expected-error @+1 {{'util.global' op is not allowed after the vm phase}}
util.global private @left : i64

// -----

vm.func private @foreign() {
  // expected-error @+1 {{'arith.constant' op is not allowed after the vm phase}}
  %x = arith.constant 1 : i64
  vm.return
}

// -----

// expected-error @+1 {{is public, so it needs a signature}}
vm.func @unsigned() {
  vm.return
}

// -----

// expected-error @+1 {{needs the type '(!vm.fence, !vm.fence) -> ()' to fit its signature}}
vm.func @no_fences() attributes {signature = () -> ()} {
  vm.return
}

// -----

// expected-error @+1 {{'odd' takes or returns 'tensor<i7>', which the runtime cannot hold}}
vm.func @odd(%x: !vm.tensor, %wait: !vm.fence, %signal: !vm.fence)
    attributes {signature = (tensor<i7>) -> ()} {
  vm.return
}

// -----

// expected-error @+1 {{needs one compiled variant for each target, in order}}
hal.device @cpu targets [#hal.target<"vmvx", "vmvx", {}>]
