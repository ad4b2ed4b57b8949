ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Stream)
ingot_compiler_library(ingot-passes-stream DEPS
  ingot-dialect-flow
  ingot-dialect-hal
  ingot-dialect-stream
  ingot-dialect-util
  ingot-structure
)
