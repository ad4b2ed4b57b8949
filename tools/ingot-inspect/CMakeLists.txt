add_executable(ingot-inspect Main.cpp)
target_link_libraries(ingot-inspect PRIVATE ingot-client)
