add_executable(partition_tests accounts_test.cpp scenarios_test.cpp table_test.cpp wire_test.cpp)
target_link_libraries(partition_tests PRIVATE rdsd_config rdsd_sim GTest::gtest_main)
compile_as_tests(-O0 partition_tests)
gtest_discover_tests(partition_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
