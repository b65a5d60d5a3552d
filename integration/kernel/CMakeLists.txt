add_executable(kernel_peer_tests
  congestion_test.cpp
  delivery_test.cpp
  disruption_test.cpp
  kernel_peer.cpp
  machine.cpp
  rdma_test.cpp
  tcp_test.cpp
  test_socket.cpp)
target_link_libraries(kernel_peer_tests PRIVATE rdsd_harness fmt::fmt GTest::gtest_main)

foreach(transport tcp rdma)
  add_test(NAME kernel_over_${transport}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/against-kernel ${transport} $<TARGET_FILE:kernel_peer_tests>)
  set_tests_properties(kernel_over_${transport} PROPERTIES
    LABELS vm PROCESSORS 2 TIMEOUT 1000 ENVIRONMENT RDSD_VM_TIMEOUT=900)
endforeach()
