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
  verbs/cm_id.cpp
  verbs/completion_queue.cpp
  verbs/device.cpp
  verbs/device_claim.cpp
  verbs/device_events.cpp
  verbs/domain.cpp
  verbs/locked_memory.cpp
  verbs/open_file.cpp
  verbs/queue_pair.cpp
  verbs/shared_queue.cpp)
target_link_libraries(rdsd_rdma PUBLIC rdsd_protocol PkgConfig::verbs PRIVATE Boost::headers)
