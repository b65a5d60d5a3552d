include(GoogleTest)

add_library(rdma_fake_device STATIC fake_device.cpp)
target_link_libraries(rdma_fake_device PUBLIC rdsd_rdma GTest::gmock)

add_executable(rdma_tests
  buffer_pool_test.cpp
  fragment_test.cpp
  kernel_link_test.cpp
  open_file_test.cpp
  packet_pipe_test.cpp
  packet_sender_test.cpp
  receive_pool_test.cpp
  send_slots_test.cpp
  workers_test.cpp
  zero_copy_test.cpp)
target_link_libraries(rdma_tests PRIVATE
  rdma_fake_device rdsd_rdma_actors Boost::headers GTest::gtest_main)
gtest_discover_tests(rdma_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

# These need a device, so integration/vm runs them.
add_executable(rdma_device_tests device_test.cpp link_rig.cpp)
target_link_libraries(rdma_device_tests PRIVATE rdma_fake_device rdsd_rdma_actors GTest::gtest_main)
# Soft-RoCE cannot be made to raise most events, so the tests add them at these calls.
target_link_options(rdma_device_tests PRIVATE
  LINKER:--wrap=rdma_create_qp,--wrap=ibv_get_async_event,--wrap=ibv_ack_async_event
  LINKER:--wrap=rdma_get_cm_event)
