ingot_compiler_library(ingot-shapes DEPS ingot-dialect-flow ingot-dialect-nn)
