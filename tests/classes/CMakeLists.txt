add_executable(class_rule_tests scheduler_test.cpp settings_test.cpp wire_test.cpp)
target_link_libraries(class_rule_tests PRIVATE rdsd_config GTest::gmock_main)
compile_as_tests(-O0 class_rule_tests)
gtest_discover_tests(class_rule_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
