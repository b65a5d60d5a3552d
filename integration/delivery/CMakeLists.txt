add_integration_suite(delivery_tests
  cluster.cpp congestion_test.cpp outcomes_test.cpp recovery_test.cpp streams_test.cpp)
