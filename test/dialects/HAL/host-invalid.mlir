// RUN: ingot-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{has 0 offsets for 1 values}}
hal.constant_pool size 1 offsets [] values [dense<1> : tensor<i8>]

// -----

// expected-error @+1 {{has offset 64, which must be a multiple of 64 from 100 to 200}}
hal.constant_pool size 200 offsets [0, 64] values [dense<1> : tensor<100xi8>, dense<1> : tensor<i8>]

// -----

// expected-error @+1 {{has size 2, but its values end at 4}}
hal.constant_pool size 2 offsets [0] values [dense<1> : tensor<i32>]

// -----

// expected-error @+1 {{has no data for the value at offset 0}}
hal.constant_pool size 4 offsets [0] values ["text"]
