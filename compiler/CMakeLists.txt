ingot_add_subfolders()

ingot_compiler_library(ingot-compiler-core DEPS
  ingot-dialect-flow
  ingot-dialect-hal
  ingot-dialect-nn
  ingot-dialect-util
  ingot-dialect-vm
  ingot-format
  ingot-onnx
  ingot-passes-hal
  ingot-passes-stream
  ingot-passes-flow
  ingot-passes-global
  ingot-passes-input
  ingot-runtime-formats
  ingot-stablehlo
  ingot-target
  ingot-target-cuda
  ingot-target-llvmcpu
  ingot-target-rocm
  ingot-target-vmvx
  ingot-writer
)
