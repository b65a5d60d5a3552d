add_executable(rdsd_daemon arguments.cpp main.cpp)
set_target_properties(rdsd_daemon PROPERTIES OUTPUT_NAME rdsd)
target_link_libraries(rdsd_daemon PRIVATE rdsd_node Boost::program_options)
set_source_files_properties(arguments.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")
