include(GoogleTest)

add_executable(unit_tests
  channel/idle_pages_test.cpp
  channel/in_place_test.cpp
  channel/lock_test.cpp
  channel/poll_gauge_test.cpp
  channel/poll_habit_test.cpp
  channel/queues_test.cpp
  journal/log_test.cpp
  protocol/frames_test.cpp
  protocol/kernel_frames_test.cpp
  protocol/kernel_rules_test.cpp
  protocol/link_frames_test.cpp
  protocol/link_rules_test.cpp
  protocol/node_rules_test.cpp
  protocol/questions_test.cpp
  protocol/rails_test.cpp
  protocol/windows_test.cpp)
target_link_libraries(unit_tests PRIVATE rdsd_channel rdsd_journal GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

add_library(rdsd_sim STATIC sim/client.cpp sim/cluster.cpp sim/ledger.cpp)
target_link_libraries(rdsd_sim PUBLIC rdsd_simulator GTest::gmock)

add_executable(sim_tests
  sim/classes_test.cpp
  sim/dead_rail_test.cpp sim/failover_test.cpp sim/link_set_test.cpp
  sim/random_test.cpp sim/restart_test.cpp sim/scenario_test.cpp)
target_link_libraries(sim_tests PRIVATE rdsd_sim GTest::gtest_main)
gtest_discover_tests(sim_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

add_executable(thread_tests threads/channel_test.cpp threads/lease_test.cpp threads/runtime_test.cpp)
target_link_libraries(thread_tests PRIVATE rdsd_channel rdsd_runtime GTest::gmock_main)
# The library exports none of this.
foreach(part client_socket doorbell lease)
  target_sources(thread_tests PRIVATE ${PROJECT_SOURCE_DIR}/api/client/${part}.cpp)
endforeach()
target_link_libraries(thread_tests PRIVATE rdsd_control)
gtest_discover_tests(thread_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS threads)

add_subdirectory(classes)
add_subdirectory(config)
add_subdirectory(management)
add_subdirectory(partitions)
add_subdirectory(events)
add_subdirectory(names)
add_subdirectory(rdma)
add_subdirectory(security)
add_subdirectory(testing)
add_subdirectory(watch)

compile_as_tests(-O0 unit_tests sim_tests rdma_tests)
compile_as_tests(${level_when_emulated} rdma_device_tests)
