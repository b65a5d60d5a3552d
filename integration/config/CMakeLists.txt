add_integration_suite(reload_tests
  file_test.cpp links_test.cpp reload_test.cpp ../dialect/scripted_kernel.cpp)
target_link_libraries(reload_tests PRIVATE rdsd::embedded rdsd_protocol GTest::gmock)
add_dependencies(reload_tests rdsctl)
