# A toolchain file, which cross-compiles the runtime and its tools for 64-bit Arm Linux. On Debian
# it needs libstdc++-12-dev-arm64-cross.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER clang-22 CACHE STRING "")
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "")
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld-22)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -fuse-ld=lld-22)
set(INGOT_BUILD_COMPILER OFF CACHE BOOL "")
set(INGOT_BUILD_TESTS OFF CACHE BOOL "")
