add_library(rdsd_soak_ledger STATIC endurance/ledger.cpp)
target_link_libraries(rdsd_soak_ledger PUBLIC rdsd_base)

add_executable(rdsd_soak
  endurance/endurance.cpp
  endurance/faults.cpp
  endurance/memory_log.cpp
  endurance/packet_filter.cpp
  endurance/talker.cpp
  endurance/testbed.cpp
  key_rate.cpp
  main.cpp
  plan.cpp
  scale/hub.cpp
  scale/scale.cpp
  scorecard.cpp)
set_target_properties(rdsd_soak PROPERTIES OUTPUT_NAME rdsd-soak UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(rdsd_soak PRIVATE rdsd_soak_ledger rdsd_bench_core Boost::program_options)
add_dependencies(rdsd_soak rdsd-bench-worker)

add_integration_suite(soak_tests soak_test.cpp)
target_link_libraries(soak_tests PRIVATE rdsd_soak_ledger GTest::gmock)
add_dependencies(soak_tests rdsd_soak)
