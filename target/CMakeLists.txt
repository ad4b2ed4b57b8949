ingot_compiler_library(ingot-target DEPS ingot-dialect-hal ingot-runtime-formats)
ingot_add_subfolders()
