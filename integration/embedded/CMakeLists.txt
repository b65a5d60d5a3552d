add_integration_suite(embedded_tests driven_test.cpp embedded_test.cpp loops_test.cpp)
target_link_libraries(embedded_tests PRIVATE rdsd::embedded GTest::gmock)
add_dependencies(embedded_tests rdsctl)
