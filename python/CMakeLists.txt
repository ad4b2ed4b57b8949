# Builds the package in build/python/ingot, where it can be imported. Only a wheel installs it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS "${Python_SITELIB}/nanobind/cmake")

set(package "${CMAKE_CURRENT_BINARY_DIR}/ingot")

# Two extensions, so that a program that only runs modules never loads the compiler.
nanobind_add_module(_compiler NB_DOMAIN ingot NB_SUPPRESS_WARNINGS binding/Compiler.cpp)
nanobind_add_module(_runtime NB_DOMAIN ingot NB_SUPPRESS_WARNINGS
                    binding/Runtime.cpp binding/Tensors.cpp)
target_link_libraries(_compiler PRIVATE ingot-compiler-standalone)
target_link_libraries(_runtime PRIVATE ingot-runtime)
set_target_properties(_compiler _runtime PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")

set_target_properties(ingot-pjrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}/lib")
configure_file(jax_plugins/ingot.py jax_plugins/ingot.py COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS ingot/*.py ingot/*.pyi ingot/py.typed)
add_custom_target(ingot-python ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${sources} "${package}"
  DEPENDS _compiler _runtime ingot-pjrt
  VERBATIM)

if(SKBUILD)
  install(TARGETS _compiler _runtime LIBRARY DESTINATION ingot COMPONENT python)
  install(TARGETS ingot-pjrt LIBRARY DESTINATION ingot/lib COMPONENT python)
  file(GLOB notice "${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE")
  install(FILES ${notice} DESTINATION ingot/licenses/third-party RENAME nanobind COMPONENT python)
  # nanobind's wheel has robin-map's notice only as the comment that opens each header.
  file(READ "${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h" header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/robin-map" "${notice}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/robin-map" DESTINATION ingot/licenses/third-party
          COMPONENT python)
endif()
