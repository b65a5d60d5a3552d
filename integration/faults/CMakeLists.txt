add_integration_suite(fault_tests
  bad_client_test.cpp bad_peer_test.cpp cut_link_test.cpp daemon_test.cpp hard_times_test.cpp
  isolation_test.cpp
  keeper_test.cpp replication_test.cpp)
target_link_libraries(fault_tests PRIVATE rdsd_protocol)
