ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Flow)
ingot_compiler_library(ingot-passes-flow DEPS ingot-structure)
