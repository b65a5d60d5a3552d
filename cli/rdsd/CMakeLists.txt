add_executable(rdsd_daemon main.cpp)
set_target_properties(rdsd_daemon PROPERTIES OUTPUT_NAME rdsd)
target_link_libraries(rdsd_daemon PRIVATE rdsd_metrics rdsd_service)
target_compile_definitions(rdsd_daemon PRIVATE RDSD_VERSION="${PROJECT_VERSION}")
