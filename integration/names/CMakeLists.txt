# sidr_test.cpp needs a device, so integration/vm runs it.
add_integration_suite(name_tests
  lookup_test.cpp programs_test.cpp tenants_test.cpp ../dialect/scripted_kernel.cpp)
target_link_libraries(name_tests PRIVATE rdsd_asking rdsd::embedded GTest::gmock)
add_dependencies(name_tests rds-send rds-recv rdsctl)

add_executable(sidr_tests sidr_test.cpp)
target_link_libraries(sidr_tests PRIVATE rdsd_harness PkgConfig::verbs GTest::gmock_main)
add_dependencies(sidr_tests rds-send rds-recv rdsctl)
compile_as_tests(-O0 sidr_tests)
