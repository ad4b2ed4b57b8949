ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Gpu)
ingot_compiler_library(ingot-passes-codegen-gpu DEPS ingot-dialect-simt ingot-passes-codegen-common)
