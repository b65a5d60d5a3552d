add_library(rdsd_rdma STATIC
  # Rules, with no I/O.
  buffer_pool.cpp
  fragment.cpp
  packet_sender.cpp
  reassembler.cpp
  receive_ring.cpp
  send_slots.cpp
  terms.cpp
  # Verbs and the connection manager.
  cm_id.cpp
  completion_queue.cpp
  device.cpp
  locked_memory.cpp
  queue_pair.cpp)
target_link_libraries(rdsd_rdma PUBLIC rdsd_protocol PkgConfig::verbs PRIVATE Boost::headers)
