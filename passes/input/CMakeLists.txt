ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Input)
ingot_compiler_library(ingot-passes-input DEPS ingot-structure)
