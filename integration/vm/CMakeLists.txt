add_executable(transport_choice_tests transport_choice_test.cpp)
target_link_libraries(transport_choice_tests PRIVATE rdsd_harness GTest::gmock GTest::gtest_main)

# One boot runs everything. It fails, and never skips, where the guest cannot be started.
add_test(NAME soft_roce
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-in-vm
          ${CMAKE_CURRENT_SOURCE_DIR}/suite $<TARGET_FILE_DIR:transport_choice_tests>)
set_tests_properties(soft_roce PROPERTIES
  LABELS vm PROCESSORS 2 TIMEOUT 1800 ENVIRONMENT RDSD_VM_TIMEOUT=1500)
