add_integration_suite(delivery_tests
  congestion_test.cpp outcomes_test.cpp recovery_test.cpp restart_test.cpp streams_test.cpp)
gtest_discover_tests(delivery_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX several_loops. PROPERTIES LABELS integration ENVIRONMENT RDSD_TEST_THREADS=3)
gtest_discover_tests(delivery_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX with_key. TEST_FILTER delivery.*:recovery.*:outcomes.*
  PROPERTIES LABELS integration ENVIRONMENT "RDSD_TEST_KEY=1")
