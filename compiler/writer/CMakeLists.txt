ingot_compiler_library(ingot-writer DEPS ingot-dialect-simt
  ingot-dialect-stream ingot-passes-vm ingot-target-bytecode)
