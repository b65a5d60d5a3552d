add_integration_suite(socket_tests
  accounting_test.cpp batch_test.cpp naming_test.cpp polling_test.cpp questions_test.cpp
  sharing_test.cpp transfer_test.cpp waiting_test.cpp writable_edge_test.cpp zero_copy_test.cpp)
add_dependencies(socket_tests rds-relay rds-send)
target_link_libraries(socket_tests PRIVATE rdsd_asking rdsd)
