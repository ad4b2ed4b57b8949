cmake_minimum_required(VERSION 3.16)
project(IngotExamples LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Ingot's own build has these targets already.
if(NOT TARGET Ingot::Runtime)
  find_package(Ingot 0.1 REQUIRED COMPONENTS Runtime)
endif()

add_executable(deploy deploy.c encode.c)
target_link_libraries(deploy PRIVATE Ingot::RuntimeStatic)

if(TARGET Ingot::Compiler)
  add_executable(compile-and-run compile-and-run.c encode.c)
  target_link_libraries(compile-and-run PRIVATE Ingot::Compiler Ingot::Runtime)
endif()
