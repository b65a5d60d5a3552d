# These see only what is installed.
add_executable(testing_tests clock_test.cpp faults_test.cpp nodes_test.cpp programs_test.cpp)
target_include_directories(testing_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(testing_tests PRIVATE rdsd::testing rdsd::embedded GTest::gmock_main)
compile_as_tests(-O0 testing_tests)
gtest_discover_tests(testing_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

add_test(NAME testing_library.the_example_passes COMMAND rds-failover-test)
set_tests_properties(testing_library.the_example_passes PROPERTIES LABELS unit)

if(NOT RDSD_SANITIZE) # A sanitizer's library must be the first.
  add_test(NAME testing_library.refuses_to_run_behind_the_c_library COMMAND rds-failover-test)
  set_tests_properties(testing_library.refuses_to_run_behind_the_c_library PROPERTIES LABELS unit
    ENVIRONMENT LD_PRELOAD=libc.so.6 PASS_REGULAR_EXPRESSION "to the test program itself")
endif()
