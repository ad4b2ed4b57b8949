ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name CUDA)
ingot_compiler_library(ingot-target-cuda DEPS ingot-passes-codegen-math ingot-target-gpu)
