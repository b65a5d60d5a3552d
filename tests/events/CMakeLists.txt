add_executable(event_rule_tests board_test.cpp feed_test.cpp funnel_test.cpp records_test.cpp)
target_link_libraries(event_rule_tests PRIVATE rdsd_event_rules GTest::gmock_main)
compile_as_tests(-O0 event_rule_tests)
gtest_discover_tests(event_rule_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
