add_integration_suite(event_tests
  kinds_test.cpp remote_test.cpp subscribers_test.cpp)
target_link_libraries(event_tests PRIVATE rdsd::embedded rdsd_channel GTest::gmock)
add_dependencies(event_tests rdsctl)
