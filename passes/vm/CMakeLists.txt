ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name VM)
ingot_compiler_library(ingot-passes-vm DEPS
  ingot-dialect-hal ingot-dialect-util ingot-dialect-vm ingot-format ingot-structure)
