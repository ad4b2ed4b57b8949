# What is installed, in the components `runtime`, `compiler` and `development`. No installed file
# names the prefix, so the tree may be moved. A wheel holds the first two, inside the package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ingot/bin)
  set(CMAKE_INSTALL_LIBDIR ingot/lib)
  set(CMAKE_INSTALL_DOCDIR ingot/licenses)
else()
  set(CMAKE_INSTALL_DOCDIR "${CMAKE_INSTALL_DATAROOTDIR}/doc/ingot")
endif()

# Sets `out` to the path from one installed folder to another.
function(ingot_installed_path out from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}" OUTPUT_VARIABLE ${out})
  return(PROPAGATE ${out})
endfunction()

# ingot_install(runtime|compiler DESCRIPTION text TARGETS target... [STATIC_LINK flag...])
# Installs a component, with its header and its pkg-config file.
function(ingot_install part)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "DESCRIPTION" "TARGETS;STATIC_LINK")
  install(TARGETS ${ARG_TARGETS} EXPORT Ingot
    RUNTIME COMPONENT ${part}
    LIBRARY COMPONENT ${part} NAMELINK_COMPONENT development
    ARCHIVE COMPONENT development
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY ${part}/include/ TYPE INCLUDE COMPONENT development)

  set(folder "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  ingot_installed_path(headers "${folder}" "${CMAKE_INSTALL_INCLUDEDIR}")
  list(JOIN ARG_STATIC_LINK " " static_link)
  configure_file(cmake/ingot.pc.in install/ingot-${part}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/install/ingot-${part}.pc"
          DESTINATION "${folder}" COMPONENT development)
endfunction()

# A C program's link leaves these out.
set(static_link -lstdc++ -lm -ldl -pthread)
target_link_libraries(ingot-runtime-static INTERFACE "$<INSTALL_INTERFACE:${static_link}>")
ingot_install(runtime
  DESCRIPTION "Loads compiled modules and calls their functions"
  TARGETS ingot-runtime ingot-runtime-static ingot-run ingot-bench ingot-inspect
  STATIC_LINK ${static_link})

if(INGOT_BUILD_COMPILER)
  ingot_installed_path(libraries "${CMAKE_INSTALL_BINDIR}" "${CMAKE_INSTALL_LIBDIR}")
  set_target_properties(ingot-compile PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries}")
  ingot_install(compiler
    DESCRIPTION "Compiles ONNX and MLIR models into modules"
    TARGETS ingot-compiler-standalone ingot-compile)
endif()

set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/Ingot")
install(EXPORT Ingot NAMESPACE Ingot:: FILE IngotTargets.cmake
        DESTINATION "${folder}" COMPONENT development)
write_basic_package_version_file(install/IngotConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/IngotConfig.cmake "${PROJECT_BINARY_DIR}/install/IngotConfigVersion.cmake"
        DESTINATION "${folder}" COMPONENT development)

install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT runtime)
include(third_party/Notices.cmake)

set(INGOT_PACKAGE_MAINTAINER "Ingot developers" CACHE STRING "The Maintainer of the Debian package")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ingot)
set(CPACK_PACKAGE_CONTACT "${INGOT_PACKAGE_MAINTAINER}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The command-line tools, and C libraries with their headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
