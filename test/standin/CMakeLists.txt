# A stand-in for libamdhip64 and libcuda that runs kernels on the CPU; see docs/stand-in.md.

# It needs LLVM but not the compiler, and it switches stacks in assembly.
find_package(LLVM 22.1 CONFIG QUIET HINTS /usr/lib/llvm-22)
if(NOT LLVM_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "Leaving out the GPU stand-in, which needs LLVM 22 and x86-64")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(ingot-standin SHARED ${sources})
target_include_directories(ingot-standin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(ingot-standin PRIVATE LLVM)
target_compile_options(ingot-standin PRIVATE
  $<$<CONFIG:Release>:-O2> -fvisibility=hidden -fvisibility-inlines-hidden)
# Its threads may outlive the driver's handle to it.
target_link_options(ingot-standin PRIVATE LINKER:-z,nodelete)

foreach(tool llc opt ld.lld)
  find_program(INGOT_${tool} ${tool} HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
endforeach()

# ingot_standin_code_object(OUTPUT SOURCE.ll chip)
# Builds hand-written kernels, with their bitcode, into the current build folder.
function(ingot_standin_code_object output source chip)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/BuildCodeObject.cmake")
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${source}" "-DOUTPUT=${output}" "-DCHIP=${chip}"
            "-DOPT=${INGOT_opt}" "-DLLC=${INGOT_llc}" "-DLLD=${INGOT_ld.lld}" -P "${script}"
    DEPENDS "${source}" "${script}"
    VERBATIM)
endfunction()
