ingot_compiler_library(ingot-target-gpu DEPS ingot-passes-codegen-gpu ingot-target-toolchain)
