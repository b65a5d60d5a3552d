add_library(rdsd_rdma STATIC
  # Rules, with no I/O.
  buffer_pool.cpp
  channel_windows.cpp
  doorway.cpp
  fragment.cpp
  kernel_fragments.cpp
  kernel_rings.cpp
  kernel_terms.cpp
  link_queues.cpp
  packet_sender.cpp
  reassembler.cpp
  receive_pool.cpp
  receive_seat.cpp
  send_slots.cpp
  terms.cpp
  # Verbs and the connection manager.
  cm_id.cpp
  completion_queue.cpp
  device.cpp
  device_claim.cpp
  device_events.cpp
  domain.cpp
  locked_memory.cpp
  open_file.cpp
  queue_pair.cpp
  shared_queue.cpp)
target_link_libraries(rdsd_rdma PUBLIC rdsd_protocol PkgConfig::verbs PRIVATE Boost::headers)
