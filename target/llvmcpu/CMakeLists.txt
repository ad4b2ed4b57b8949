ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name LLVMCPU)
ingot_compiler_library(ingot-target-llvmcpu DEPS ingot-passes-codegen-cpu
  ingot-passes-codegen-math
  ingot-target
  ingot-target-toolchain
)
