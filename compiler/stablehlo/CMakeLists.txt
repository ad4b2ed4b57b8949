ingot_compiler_library(ingot-stablehlo DEPS ingot-dialect-flow ingot-importer)
file(GLOB families CONFIGURE_DEPENDS */*.cpp)
target_sources(ingot-stablehlo PRIVATE ${families})
