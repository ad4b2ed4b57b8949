ingot_compiler_library(ingot-passes-codegen-common DEPS ingot-structure)
