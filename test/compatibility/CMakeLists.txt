if(NOT INGOT_BUILD_COMPILER)
  return()
endif()

# Built against the headers of its day it tests the ABI, and against today's the API.
foreach(headers frozen current)
  set(name ingot-api-1-${headers}-headers)
  add_executable(${name} api-1/Client.c)
  if(headers STREQUAL frozen)
    target_include_directories(${name} BEFORE PRIVATE api-1/include)
  endif()
  target_link_libraries(${name} PRIVATE ingot-compiler ingot-runtime)
  set_target_properties(${name} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_test(NAME ${name} COMMAND ${name})
endforeach()
