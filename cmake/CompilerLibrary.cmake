# How the libraries that use MLIR are declared. They share one precompiled header.

# The compiler's own code runs for a small share of a compile, next to LLVM's, so an
# optimisation level that builds quickly costs users nothing.
add_library(ingot-compiler-options INTERFACE)
target_link_libraries(ingot-compiler-options INTERFACE ingot-mlir)
target_compile_options(ingot-compiler-options INTERFACE
  $<$<CONFIG:Release>:-O1>
  -fvisibility=hidden -fvisibility-inlines-hidden
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/Precompiled.cpp" CONTENT "")
add_library(ingot-pch OBJECT "${PROJECT_BINARY_DIR}/generated/Precompiled.cpp")
target_link_libraries(ingot-pch PRIVATE ingot-compiler-options)
target_precompile_headers(ingot-pch PRIVATE "${PROJECT_SOURCE_DIR}/cmake/Precompiled.h")

# Everything that TableGen writes. Compiling waits for all of it, which takes seconds.
add_custom_target(ingot-generated)

# Gives `target` the compiler's flags and the precompiled header.
function(ingot_use_mlir target)
  target_link_libraries(${target} PRIVATE ingot-compiler-options)
  target_precompile_headers(${target} REUSE_FROM ingot-pch)
  add_dependencies(${target} ingot-generated)
  # The header was compiled with -fPIC, and CMake would give a program -fPIE.
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()

# ingot_compiler_library(NAME [DEPS library...])
# A static library of the C++ files in the current folder.
function(ingot_compiler_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_DEPS})
  ingot_use_mlir(${name})
endfunction()

# ingot_tablegen(SOURCE.td OUTPUT.inc mlir-tblgen-flag...)
# OUTPUT is included by the current folder's path, as in "dialects/Flow/FlowOps.h.inc".
function(ingot_tablegen source output)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  set(path "generated/${folder}/${output}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated/${folder}")
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT "${PROJECT_BINARY_DIR}/${path}"
    COMMAND "${INGOT_MLIR_TBLGEN}" ${ARGN} ${includes} "-I${PROJECT_SOURCE_DIR}" --write-if-changed
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${PROJECT_BINARY_DIR}/${path}"
            -d "${PROJECT_BINARY_DIR}/${path}.d"
    DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
    DEPFILE "${PROJECT_BINARY_DIR}/${path}.d"
    COMMENT "Generating ${folder}/${output}"
    VERBATIM)
  string(MAKE_C_IDENTIFIER "${path}" step)
  add_custom_target(${step} DEPENDS "${PROJECT_BINARY_DIR}/${path}")
  add_dependencies(ingot-generated ${step})
endfunction()

# ingot_dialect(Name mnemonic [ATTRS] [TYPES] [ENUMS] [DEPS library...])
# Generates a dialect from NameBase.td and NameOps.td, and builds it as ingot-dialect-<mnemonic>.
function(ingot_dialect name mnemonic)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "ATTRS;TYPES;ENUMS" "" "DEPS")
  set(extensions h cpp)
  set(parts decls defs)
  foreach(extension part IN ZIP_LISTS extensions parts)
    ingot_tablegen(${name}Base.td ${name}Dialect.${extension}.inc
                   -gen-dialect-${part} -dialect=${mnemonic})
    ingot_tablegen(${name}Ops.td ${name}Ops.${extension}.inc -gen-op-${part})
    if(ARG_ATTRS)
      ingot_tablegen(${name}Base.td ${name}Attrs.${extension}.inc
                     -gen-attrdef-${part} -attrdefs-dialect=${mnemonic})
    endif()
    if(ARG_TYPES)
      ingot_tablegen(${name}Base.td ${name}Types.${extension}.inc
                     -gen-typedef-${part} -typedefs-dialect=${mnemonic})
    endif()
    if(ARG_ENUMS)
      ingot_tablegen(${name}Base.td ${name}Enums.${extension}.inc -gen-enum-${part})
    endif()
  endforeach()
  ingot_compiler_library(ingot-dialect-${mnemonic} DEPS ${ARG_DEPS})
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(ingot_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
