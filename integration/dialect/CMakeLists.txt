add_integration_suite(dialect_tests
  links_test.cpp receiving_test.cpp scripted_kernel.cpp sending_test.cpp)
target_link_libraries(dialect_tests PRIVATE GTest::gmock)
add_dependencies(dialect_tests rds-send rdsctl)
