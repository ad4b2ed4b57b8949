find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

ingot_compiler_library(ingot-onnx DEPS ingot-importer)
file(GLOB operators CONFIGURE_DEPENDS operators/*.cpp)
target_sources(ingot-onnx PRIVATE ${operators})
target_include_directories(ingot-onnx SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
