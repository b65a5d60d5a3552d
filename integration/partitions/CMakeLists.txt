add_integration_suite(partition_daemon_tests
  grants_test.cpp programs_test.cpp traffic_test.cpp ../dialect/scripted_kernel.cpp)
target_link_libraries(partition_daemon_tests PRIVATE rdsd::embedded rdsd_asking GTest::gmock)
add_dependencies(partition_daemon_tests rds-recv rds-send rdsctl)
