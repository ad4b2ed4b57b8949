ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Global)
ingot_compiler_library(ingot-passes-global DEPS ingot-passes-flow ingot-structure)
