add_executable(ingot-bench Main.cpp)
target_link_libraries(ingot-bench PRIVATE ingot-client)
