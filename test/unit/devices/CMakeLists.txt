if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(ingot-devices-tests DEPS ingot-compiler ingot-runtime ingot-standin)
  set_tests_properties(ingot-devices-tests PROPERTIES
    ENVIRONMENT INGOT_HIP_LIBRARY=$<TARGET_FILE:ingot-standin>)
endif()
