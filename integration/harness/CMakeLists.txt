add_library(rdsd_harness STATIC
  background.cpp
  child_process.cpp
  client.cpp
  cluster.cpp
  environment.cpp
  key_file.cpp
  network.cpp
  node.cpp
  programs.cpp
  steady_stream.cpp
  tcp_proxy.cpp
  traffic.cpp
  two_hosts.cpp
  verdict.cpp
  wait.cpp)
target_include_directories(rdsd_harness PUBLIC ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(rdsd_harness
  PUBLIC rdsd::rdsd rdsd_base rdsd_control
         nlohmann_json::nlohmann_json GTest::gtest Threads::Threads)
add_dependencies(rdsd_harness rdsd_daemon)
set_source_files_properties(environment.cpp PROPERTIES
  COMPILE_DEFINITIONS SANITIZER_LIBRARY="${sanitizer_library}")
