include(GoogleTest)

# add_integration_suite(NAME SOURCE...): a GoogleTest program whose tests start real daemons.
function(add_integration_suite name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE rdsd_harness GTest::gtest_main)
  compile_as_tests(-O0 ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS integration)
endfunction()

# AddressSanitizer must come before the shim among the preloaded libraries.
set(sanitizer_library "")
if(RDSD_SANITIZE MATCHES address)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
    OUTPUT_VARIABLE sanitizer_library OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_subdirectory(harness)
add_subdirectory(bench)
add_subdirectory(classes)
add_subdirectory(compatibility)
add_subdirectory(config)
add_subdirectory(delivery)
add_subdirectory(dialect)
add_subdirectory(embedded)
add_subdirectory(events)
add_subdirectory(examples)
add_subdirectory(faults)
add_subdirectory(interfaces)
add_subdirectory(kernel)
add_subdirectory(names)
add_subdirectory(management)
add_subdirectory(package)
add_subdirectory(partitions)
add_subdirectory(rails)
add_subdirectory(security)
add_subdirectory(soak)
add_subdirectory(sockets)
add_subdirectory(tools)
add_subdirectory(users)
add_subdirectory(vm)
add_subdirectory(watch)

compile_as_tests(-O0 tool_tests)
compile_as_tests(${level_when_emulated}
  delivery_tests kernel_peer_tests rdma_daemon_tests two_rails_tests)
