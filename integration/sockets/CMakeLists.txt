add_integration_suite(socket_tests
  accounting_test.cpp naming_test.cpp sharing_test.cpp transfer_test.cpp waiting_test.cpp)
