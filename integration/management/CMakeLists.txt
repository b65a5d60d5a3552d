add_integration_suite(management_tests local_test.cpp remote_test.cpp ../security/wiretap.cpp)
target_link_libraries(management_tests PRIVATE rdsd::embedded rdsd_asking rdsd_security GTest::gmock)
add_dependencies(management_tests rdsctl)
