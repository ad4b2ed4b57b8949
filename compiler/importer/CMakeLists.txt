ingot_compiler_library(ingot-importer DEPS ingot-dialect-nn ingot-dialect-util ingot-structure)
