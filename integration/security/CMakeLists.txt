add_integration_suite(stranger_tests
  allow_list_test.cpp budget_test.cpp key_file_test.cpp keys_test.cpp wiretap.cpp
  ../dialect/scripted_kernel.cpp)
target_link_libraries(stranger_tests PRIVATE rdsd_security GTest::gmock)
add_dependencies(stranger_tests rds-send rdsctl)
