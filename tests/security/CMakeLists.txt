add_executable(security_tests
  admission_test.cpp key_file_test.cpp link_opening_test.cpp openssl_heap_test.cpp tls_session_test.cpp)
target_link_libraries(security_tests PRIVATE rdsd_security GTest::gmock_main)
compile_as_tests(-O0 security_tests)
gtest_discover_tests(security_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
