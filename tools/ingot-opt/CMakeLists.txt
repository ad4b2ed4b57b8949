if(NOT INGOT_BUILD_COMPILER)
  return()
endif()

add_executable(ingot-opt Main.cpp)
target_link_libraries(ingot-opt PRIVATE ingot-compiler-core)
ingot_use_mlir(ingot-opt)
