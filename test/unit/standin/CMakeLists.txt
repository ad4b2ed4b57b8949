if(NOT TARGET ingot-standin)
  return()
endif()

ingot_unit_tests(ingot-standin-tests DEPS ingot-standin)
foreach(chip gfx942 gfx1100)
  ingot_standin_code_object(${chip}.hsaco Inputs/Kernels.ll ${chip})
  target_sources(ingot-standin-tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${chip}.hsaco")
endforeach()
ingot_standin_code_object(gfx1201.hsaco Inputs/Rdna4.ll gfx1201)
target_sources(ingot-standin-tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/gfx1201.hsaco")
target_compile_definitions(ingot-standin-tests PRIVATE
  INGOT_CODE_OBJECTS="${CMAKE_CURRENT_BINARY_DIR}")
