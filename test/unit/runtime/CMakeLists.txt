# Kernels in the native ABI, built once with each style of symbol table that the loader reads.
foreach(style sysv gnu)
  add_library(ingot-test-kernels-${style} MODULE Inputs/Kernels.c)
  set_target_properties(ingot-test-kernels-${style} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" PREFIX "" OUTPUT_NAME ${style})
  target_compile_options(ingot-test-kernels-${style} PRIVATE
    -ffreestanding -fno-stack-protector -fno-sanitize=all)
  target_link_options(ingot-test-kernels-${style} PRIVATE
    -nostdlib -fno-sanitize=all LINKER:--hash-style=${style})
endforeach()

# The conformance suite goes into two programs. The second has no stand-in, and so finds real GPUs.
file(GLOB suite CONFIGURE_DEPENDS Conformance*.cpp TestModule.cpp)
add_library(ingot-conformance-suite OBJECT ${suite})
target_link_libraries(ingot-conformance-suite PUBLIC ingot-runtime-formats ingot-format GTest::gtest)
add_dependencies(ingot-conformance-suite ingot-test-kernels-sysv ingot-test-kernels-gnu)
# Optimising GoogleTest's macros takes far longer than running them.
target_compile_options(ingot-conformance-suite PUBLIC -O0)

ingot_unit_tests(ingot-runtime-tests DEPS ingot-conformance-suite WITHOUT ${suite})
add_executable(ingot-conformance-tests Machine.cpp)
target_link_libraries(ingot-conformance-tests PRIVATE ingot-conformance-suite GTest::gtest_main)
set_target_properties(ingot-conformance-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

if(TARGET ingot-standin)
  foreach(code gfx942.hsaco gfx1100.hsaco sm_80.ptx)
    cmake_path(GET code STEM chip)
    ingot_standin_code_object(${code} Inputs/Kernels.ll ${chip})
    target_sources(ingot-conformance-suite PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${code}")
  endforeach()
  target_link_libraries(ingot-runtime-tests PRIVATE ingot-standin)
  set(standin "$<TARGET_FILE:ingot-standin>")
else()
  set_source_files_properties(CudaDriverTest.cpp GpuTimelineTest.cpp HipDriverTest.cpp PROPERTIES
    HEADER_FILE_ONLY ON)
endif()
set_source_files_properties(Machine.cpp PROPERTIES COMPILE_DEFINITIONS
  INGOT_STANDIN_LIBRARY="$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,ingot-runtime-tests>:${standin}>")

add_executable(ingot-runtime-c99-test Inputs/PlainC.c)
set_target_properties(ingot-runtime-c99-test PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(ingot-runtime-c99-test PRIVATE -pedantic-errors)
target_link_libraries(ingot-runtime-c99-test PRIVATE ingot-runtime)
add_test(NAME ingot-runtime-c99-test COMMAND ingot-runtime-c99-test)
