add_integration_suite(user_tests
  limits_test.cpp linger_test.cpp memory_test.cpp privacy_test.cpp shortage_test.cpp
  trust_test.cpp unprivileged_test.cpp)
target_link_libraries(user_tests PRIVATE rdsd_channel)
