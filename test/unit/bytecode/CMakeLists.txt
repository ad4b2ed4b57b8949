# These run what the compiler lowers and encodes on the runtime's interpreter.
if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(bytecode-tests DEPS ingot-passes-vm ingot-target-bytecode ingot-runtime-objects)
  ingot_use_mlir(bytecode-tests)
endif()
