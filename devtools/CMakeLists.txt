# Only `./dev lint` builds this, so nothing else needs Clang's headers.
add_library(ingot-tidy-scope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
target_include_directories(ingot-tidy-scope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
