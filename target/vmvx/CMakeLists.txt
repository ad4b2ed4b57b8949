ingot_compiler_library(ingot-target-vmvx DEPS ingot-passes-codegen-cpu
  ingot-passes-vm
  ingot-target
  ingot-target-bytecode
)
