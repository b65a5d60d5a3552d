add_library(rdsd_protocol STATIC
  protocol/block.cpp
  protocol/flow_order.cpp
  protocol/frame_reader.cpp
  protocol/frame_writer.cpp
  protocol/hello.cpp
  protocol/packet.cpp
  protocol/packet_queue.cpp
  protocol/port_table.cpp
  protocol/receive_window.cpp
  protocol/send_window.cpp
  protocol/send_window_output.cpp)
target_link_libraries(rdsd_protocol PUBLIC rdsd_base fmt::fmt)

add_library(rdsd_journal STATIC journal/image.cpp journal/log.cpp)
target_link_libraries(rdsd_journal PUBLIC rdsd_protocol)

add_library(rdsd_tcp STATIC tcp/tcp_socket.cpp)
target_link_libraries(rdsd_tcp PUBLIC rdsd_base)

add_subdirectory(rdma)
