add_subdirectory(format)
add_subdirectory(mpi/component)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# The whole runtime with its C++ interfaces, which only the unit tests use directly.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/runtime/(formats|mpi/component)/[^/]*$")
add_library(ingot-runtime-objects OBJECT ${sources})
target_include_directories(ingot-runtime-objects PUBLIC include)
target_link_libraries(ingot-runtime-objects PUBLIC ingot-format Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(ingot-runtime-objects PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(ingot-runtime-objects PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
target_compile_options(ingot-runtime-objects PRIVATE
  $<$<CONFIG:Release>:-O2> -ffunction-sections -fdata-sections
  -fvisibility=hidden -fvisibility-inlines-hidden)

set(headers "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
add_library(ingot-runtime-static STATIC)
add_library(Ingot::RuntimeStatic ALIAS ingot-runtime-static)
target_link_libraries(ingot-runtime-static PRIVATE $<BUILD_INTERFACE:ingot-runtime-objects>)
target_include_directories(ingot-runtime-static PUBLIC "${headers}")
set_target_properties(ingot-runtime-static PROPERTIES
  EXPORT_NAME RuntimeStatic
  OUTPUT_NAME ingot-runtime
  ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
add_library(ingot-runtime SHARED)
add_library(Ingot::Runtime ALIAS ingot-runtime)
target_link_libraries(ingot-runtime PRIVATE ingot-runtime-objects)
target_include_directories(ingot-runtime PUBLIC "${headers}")
# The thread pool lives as long as the process, so its code must not be unloaded.
target_link_options(ingot-runtime PRIVATE
  "LINKER:--version-script=${exports}" LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(ingot-runtime PROPERTIES
  EXPORT_NAME Runtime SOVERSION 1 LINK_DEPENDS "${exports}")

# File formats for the tools. Link it beside the static library, whose base/ it uses.
file(GLOB sources CONFIGURE_DEPENDS formats/*.cpp)
add_library(ingot-runtime-formats STATIC ${sources})
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(ingot-runtime-formats SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
target_link_libraries(ingot-runtime-formats PUBLIC ingot-runtime-static)
# The archive, so that the installed tools need nothing but the C and C++ runtimes. A cross build
# seldom has one.
find_library(INGOT_ZLIB_ARCHIVE libz.a)
if(INGOT_ZLIB_ARCHIVE)
  target_link_libraries(ingot-runtime-formats PRIVATE "${INGOT_ZLIB_ARCHIVE}")
else()
  message(STATUS "There is no libz.a, so the tools will not read .npz files")
  target_compile_definitions(ingot-runtime-formats PRIVATE INGOT_WITHOUT_ZLIB)
endif()
