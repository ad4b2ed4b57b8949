include("${PROJECT_SOURCE_DIR}/third_party/ROCm.cmake")

ingot_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name ROCm)
ingot_compiler_library(ingot-target-rocm DEPS
  ingot-passes-codegen-math
  ingot-target-gpu
)
set_source_files_properties(DeviceLibrary.cpp PROPERTIES
  COMPILE_DEFINITIONS "INGOT_OCML_BITCODE=\"${INGOT_OCML_BITCODE}\""
  OBJECT_DEPENDS "${INGOT_OCML_BITCODE}")
