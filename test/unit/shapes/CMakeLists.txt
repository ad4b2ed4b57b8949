if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(ingot-shapes-tests DEPS ingot-shapes)
  ingot_use_mlir(ingot-shapes-tests)
endif()
