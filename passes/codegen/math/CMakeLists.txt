ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Math)
ingot_compiler_library(ingot-passes-codegen-math)
