add_library(ingot-compiler-api OBJECT CompilerApi.cpp)
ingot_use_mlir(ingot-compiler-api)
target_link_libraries(ingot-compiler-api PRIVATE ingot-compiler-core)
target_include_directories(ingot-compiler-api PRIVATE ../include)

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/compiler/api/Version.h"
     CONTENT "#define INGOT_VERSION \"${PROJECT_VERSION}\"\n")

# The same objects are linked twice. `ingot-compiler` uses the shared MLIR and LLVM, and links
# quickly. `ingot-compiler-standalone` holds them, and is the one that is installed.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
foreach(library ingot-compiler ingot-compiler-standalone)
  add_library(${library} SHARED)
  target_link_libraries(${library} PRIVATE ingot-compiler-api)
  target_include_directories(${library} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compiler/include>")
  target_link_options(${library} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME ingot-compiler SOVERSION 1 LINK_DEPENDS "${exports}")
endforeach()
add_library(Ingot::Compiler ALIAS ingot-compiler)

target_link_libraries(ingot-compiler-standalone PRIVATE ingot-left-out-of-llvm)
target_link_options(ingot-compiler-standalone PRIVATE LINKER:--gc-sections)
set_target_properties(ingot-compiler-standalone PROPERTIES
  INGOT_STATIC_LLVM ON
  EXPORT_NAME Compiler
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/standalone")
