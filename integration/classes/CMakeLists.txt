add_integration_suite(class_tests
  choice_test.cpp marks_test.cpp sharing_test.cpp ../dialect/scripted_kernel.cpp)
target_link_libraries(class_tests PRIVATE rdsd::embedded GTest::gmock)
add_dependencies(class_tests rdsctl)
compile_as_tests(${level_when_emulated} class_tests)
