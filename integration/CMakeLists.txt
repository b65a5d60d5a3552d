include(GoogleTest)

# add_integration_suite(NAME SOURCE...): a GoogleTest program whose tests start real daemons.
function(add_integration_suite name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE rdsd_harness GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS integration)
endfunction()

add_subdirectory(harness)
add_subdirectory(bench)
add_subdirectory(delivery)
add_subdirectory(faults)
add_subdirectory(sockets)
add_subdirectory(tools)
add_subdirectory(vm)
