ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Cpu)
ingot_compiler_library(ingot-passes-codegen-cpu DEPS ingot-passes-codegen-common)
