find_package(Threads REQUIRED)
add_executable(ingot-peaks Peaks.cpp)
target_link_libraries(ingot-peaks PRIVATE Threads::Threads)
# A peak is the machine's, whatever the build type.
target_compile_options(ingot-peaks PRIVATE -O2 -ffp-contract=fast)

add_executable(ingot-batch gpu/Batch.cpp)
target_link_libraries(ingot-batch PRIVATE ingot-client)
