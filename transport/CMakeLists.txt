add_library(rdsd_protocol STATIC
  protocol/backlog_clock.cpp
  protocol/block.cpp
  protocol/class_scheduler.cpp
  protocol/class_table.cpp
  protocol/dial_schedule.cpp
  protocol/flow_order.cpp
  protocol/frame_reader.cpp
  protocol/frame_writer.cpp
  protocol/hello.cpp
  protocol/kernel/courtship.cpp
  protocol/kernel/duplicate_filter.cpp
  protocol/kernel/header.cpp
  protocol/kernel/inbox.cpp
  protocol/kernel/outlet.cpp
  protocol/kernel/reader.cpp
  protocol/kernel/writer.cpp
  protocol/link_frames.cpp
  protocol/link_health.cpp
  protocol/link_set.cpp
  protocol/packet.cpp
  protocol/packet_queue.cpp
  protocol/path_plan.cpp
  protocol/port_table.cpp
  protocol/rails.cpp
  protocol/receive_window.cpp
  protocol/send_window.cpp
  protocol/send_window_output.cpp
  protocol/spreading.cpp)
target_link_libraries(rdsd_protocol PUBLIC rdsd_base fmt::fmt)

add_library(rdsd_journal STATIC
  journal/file.cpp
  journal/image.cpp
  journal/log.cpp
  journal/shares.cpp)
target_link_libraries(rdsd_journal PUBLIC rdsd_protocol)

add_library(rdsd_tcp STATIC tcp/tcp_socket.cpp)
target_link_libraries(rdsd_tcp PUBLIC rdsd_base)

add_subdirectory(rdma)
add_subdirectory(security)
