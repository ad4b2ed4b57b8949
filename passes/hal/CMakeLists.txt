ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name HAL)
ingot_compiler_library(ingot-passes-hal DEPS ingot-passes-stream)
