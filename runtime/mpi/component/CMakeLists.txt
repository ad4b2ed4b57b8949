# The runtime opens this library when a program is to run across ranks, and needs it for nothing
# else. It is installed only by name, so that the packages do not depend on MPI.
if(NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "There is no MPI, so programs will run in one process only")
  return()
endif()

include(GNUInstallDirs)
add_library(ingot-mpi MODULE Component.cpp)
target_link_libraries(ingot-mpi PRIVATE MPI::MPI_C)
target_compile_definitions(ingot-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
install(TARGETS ingot-mpi LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT mpi
        EXCLUDE_FROM_ALL)
