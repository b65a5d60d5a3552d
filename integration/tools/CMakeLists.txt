add_executable(tool_tests
  bench_test.cpp
  failure_test.cpp
  file_test.cpp
  install_test.cpp
  private_daemon_test.cpp
  rdsctl_test.cpp
  records_test.cpp
  socket_test.cpp
  support.cpp
  usage_test.cpp)
target_link_libraries(tool_tests PRIVATE rdsd_harness GTest::gmock_main)
add_dependencies(tool_tests rds-send rds-recv rdsctl)
set_property(SOURCE install_test.cpp PROPERTY COMPILE_DEFINITIONS
  BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  EXAMPLES_FOLDER="${PROJECT_SOURCE_DIR}/examples"
  LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}"
  CMAKE_PROGRAM="${CMAKE_COMMAND}"
  CMAKE_GENERATOR="${CMAKE_GENERATOR}"
  C_COMPILER="${CMAKE_C_COMPILER}"
  CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  SANITIZERS="${RDSD_SANITIZE}")

include(GoogleTest)
gtest_discover_tests(tool_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES LABELS integration)
