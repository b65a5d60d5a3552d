add_integration_suite(operator_tests counts_test.cpp doctor_test.cpp metrics_test.cpp top_test.cpp)
target_link_libraries(operator_tests PRIVATE GTest::gmock)
target_compile_definitions(operator_tests PRIVATE
  ALERT_RULES="${PROJECT_SOURCE_DIR}/docs/alerts.yml")
add_dependencies(operator_tests rdsctl)
