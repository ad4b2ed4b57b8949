ingot_compiler_library(ingot-structure DEPS ingot-shapes ingot-dialect-hal)
