if(NOT INGOT_BUILD_COMPILER)
  return()
endif()

find_package(Threads REQUIRED)
add_executable(ingot-compile Main.cpp Console.cpp OutOfMemory.cpp)
target_link_libraries(ingot-compile PRIVATE ingot-compiler Threads::Threads)
