add_library(rdsd_protocol STATIC
  protocol/classes/class_scheduler.cpp
  protocol/classes/class_table.cpp
  protocol/delivery/backlog_clock.cpp
  protocol/delivery/flow_order.cpp
  protocol/delivery/receive_window.cpp
  protocol/delivery/send_window.cpp
  protocol/delivery/send_window_output.cpp
  protocol/kernel/courtship.cpp
  protocol/kernel/duplicate_filter.cpp
  protocol/kernel/header.cpp
  protocol/kernel/inbox.cpp
  protocol/kernel/outlet.cpp
  protocol/kernel/reader.cpp
  protocol/kernel/writer.cpp
  protocol/links/dial_schedule.cpp
  protocol/links/link_health.cpp
  protocol/links/link_set.cpp
  protocol/links/path_plan.cpp
  protocol/links/rails.cpp
  protocol/links/spreading.cpp
  protocol/port_table.cpp
  protocol/wire/block.cpp
  protocol/wire/frame_reader.cpp
  protocol/wire/frame_writer.cpp
  protocol/wire/hello.cpp
  protocol/wire/link_frames.cpp
  protocol/wire/packet.cpp
  protocol/wire/packet_queue.cpp)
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
