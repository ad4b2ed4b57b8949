ingot_compiler_library(ingot-target-bytecode DEPS ingot-dialect-vm ingot-format)
