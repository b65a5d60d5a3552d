add_integration_suite(delivery_tests
  congestion_test.cpp outcomes_test.cpp recovery_test.cpp restart_test.cpp streams_test.cpp)
