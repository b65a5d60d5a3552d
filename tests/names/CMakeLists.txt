add_executable(name_rule_tests format_test.cpp registry_test.cpp search_test.cpp)
target_link_libraries(name_rule_tests PRIVATE rdsd_name_registry rdsd_control rdsd_journal
  GTest::gmock_main)
compile_as_tests(-O0 name_rule_tests)
gtest_discover_tests(name_rule_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
