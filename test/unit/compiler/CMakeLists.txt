if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(ingot-compiler-tests DEPS ingot-compiler)
endif()
