add_executable(ingot-run Main.cpp)
target_link_libraries(ingot-run PRIVATE ingot-client)
