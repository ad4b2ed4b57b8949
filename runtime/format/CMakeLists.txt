# All that the compiler and the runtime share. It is only headers.
find_program(INGOT_FLATC flatc REQUIRED)
find_path(INGOT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(INGOT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(folder "${PROJECT_BINARY_DIR}/generated/runtime/format")
add_custom_command(
  OUTPUT "${folder}/Module.fbs.h"
  COMMAND "${INGOT_FLATC}" --cpp --scoped-enums --filename-suffix .fbs -o "${folder}"
          "${CMAKE_CURRENT_SOURCE_DIR}/Module.fbs"
  DEPENDS Module.fbs
  COMMENT "Generating runtime/format/Module.fbs.h"
  VERBATIM)

add_library(ingot-format INTERFACE "${folder}/Module.fbs.h")
target_include_directories(ingot-format SYSTEM INTERFACE
  "${INGOT_FLATBUFFERS_INCLUDE_DIR}" "${INGOT_XXHASH_INCLUDE_DIR}")
