# What ingot-run, ingot-bench and ingot-inspect share. They reach the runtime through its C API, and
# borrow only its file formats and error type.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot-client STATIC ${sources})
target_link_libraries(ingot-client
  PUBLIC ingot-runtime-static ingot-runtime-formats nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11)
# Nothing here is hot, and the two libraries above are slow to optimise.
target_compile_options(ingot-client PUBLIC $<$<CONFIG:Release>:-O1>)
