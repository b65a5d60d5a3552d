add_integration_suite(example_tests log_test.cpp requests_test.cpp)
target_link_libraries(example_tests PRIVATE GTest::gmock)
target_compile_definitions(example_tests PRIVATE EXAMPLES_FOLDER="${PROJECT_SOURCE_DIR}/examples")

set(tested rds-echo rds-epoll-server rds-asio-client rds-log-leader rds-log-follower rds-relay)
add_dependencies(example_tests rdsctl ${tested})
set_property(TARGET ${tested} APPEND PROPERTY COMPILE_OPTIONS -O0)
