add_integration_suite(rail_tests failover_test.cpp link_command_test.cpp)
target_link_libraries(rail_tests PRIVATE GTest::gmock)
add_dependencies(rail_tests rdsctl)
