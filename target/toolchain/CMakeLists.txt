ingot_compiler_library(ingot-target-toolchain DEPS ingot-target lldELF lldCommon)
