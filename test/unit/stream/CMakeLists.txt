if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(stream-tests DEPS ingot-passes-stream)
  ingot_use_mlir(stream-tests)
endif()
