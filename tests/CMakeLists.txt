include(GoogleTest)

add_library(rdsd_sim STATIC sim/client.cpp sim/cluster.cpp sim/ledger.cpp)
target_link_libraries(rdsd_sim PUBLIC rdsd_actors GTest::gmock)

add_executable(sim_tests sim/random_test.cpp sim/scenario_test.cpp)
target_link_libraries(sim_tests PRIVATE rdsd_sim GTest::gtest_main)
gtest_discover_tests(sim_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

add_subdirectory(rdma)
