find_package(GTest REQUIRED)

# ingot_unit_tests(NAME [DEPS library...] [WITHOUT file...])
# Builds the C++ files in the current folder as one GoogleTest program, which CTest runs.
function(ingot_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPS;WITHOUT")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources "" ${ARG_WITHOUT})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARG_DEPS} GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
