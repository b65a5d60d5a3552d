add_executable(rdma_daemon_tests efficiency_test.cpp events_test.cpp transport_choice_test.cpp)
target_link_libraries(rdma_daemon_tests PRIVATE rdsd_harness GTest::gmock GTest::gtest_main)

add_executable(two_rails_tests two_rails_test.cpp)
target_link_libraries(two_rails_tests PRIVATE rdsd_harness GTest::gmock GTest::gtest_main)

add_executable(rdsd_rdma_bench rdma_bench.cpp)
set_target_properties(rdsd_rdma_bench PROPERTIES OUTPUT_NAME rdsd-rdma-bench)
target_link_libraries(rdsd_rdma_bench PRIVATE rdsd_harness fmt::fmt)

add_executable(rdsd_rdma_peers many_peers_bench.cpp)
set_target_properties(rdsd_rdma_peers PROPERTIES OUTPUT_NAME rdsd-rdma-peers)
target_link_libraries(rdsd_rdma_peers PRIVATE rdsd_harness fmt::fmt)

# One boot runs everything. It fails, and never skips, where the guest cannot be started.
add_test(NAME soft_roce
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-in-vm
          ${CMAKE_CURRENT_SOURCE_DIR}/suite $<TARGET_FILE_DIR:rdma_daemon_tests>)
set_tests_properties(soft_roce PROPERTIES
  LABELS vm PROCESSORS 2 TIMEOUT 1800 ENVIRONMENT RDSD_VM_TIMEOUT=1500)

add_test(NAME two_rails
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two-rails $<TARGET_FILE:two_rails_tests>)
set_tests_properties(two_rails PROPERTIES
  LABELS vm PROCESSORS 2 TIMEOUT 900 ENVIRONMENT RDSD_VM_TIMEOUT=600)
