# The PJRT plugin, through which JAX runs on Ingot. It is a client of the two C APIs.
if(NOT INGOT_BUILD_COMPILER)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The shared runtime exports only its C API, so the plugin has its own copy of these.
foreach(part IN ITEMS DraftFile File Status Text)
  list(APPEND sources "${PROJECT_SOURCE_DIR}/runtime/base/${part}.cpp")
endforeach()

add_library(ingot-pjrt SHARED ${sources})
target_include_directories(ingot-pjrt SYSTEM PRIVATE
  "${PROTOZERO_INCLUDE_DIR}" "${INGOT_XXHASH_INCLUDE_DIR}")
target_compile_options(ingot-pjrt PRIVATE $<$<CONFIG:Release>:-O1>)
# The standalone compiler, since jaxlib has an LLVM of its own.
target_link_libraries(ingot-pjrt PRIVATE ingot-compiler-standalone ingot-runtime ${CMAKE_DL_LIBS})
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
target_link_options(ingot-pjrt PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
set_target_properties(ingot-pjrt PROPERTIES INSTALL_RPATH "$ORIGIN" LINK_DEPENDS "${exports}")
