if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(ingot-pjrt-tests DEPS ingot-pjrt)
  target_include_directories(ingot-pjrt-tests SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
  add_dependencies(ingot-pjrt-tests ingot-standin)
  set(standin $<TARGET_FILE:ingot-standin>)
  set_tests_properties(ingot-pjrt-tests PROPERTIES ENVIRONMENT
    "INGOT_HIP_LIBRARY=${standin};INGOT_CUDA_LIBRARY=${standin};INGOT_STANDIN_GPUS=gfx942,gfx1100,sm_80")
endif()
