add_executable(watch_tests doctor_test.cpp meters_test.cpp metrics_test.cpp top_test.cpp)
target_link_libraries(watch_tests PRIVATE rdsd_metrics rdsctl_views GTest::gmock_main)
compile_as_tests(-O0 watch_tests)
gtest_discover_tests(watch_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
