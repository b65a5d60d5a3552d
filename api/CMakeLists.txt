add_library(rdsd_base STATIC base/address.cpp)
target_include_directories(rdsd_base PUBLIC ${PROJECT_SOURCE_DIR})

add_library(rdsd_channel STATIC
  channel/chunk_store.cpp
  channel/flow_table.cpp
  channel/mapping.cpp
  channel/page_map.cpp
  channel/receive_queue.cpp
  channel/receive_writer.cpp
  channel/send_events.cpp
  channel/send_queue.cpp
  channel/send_reader.cpp)
target_link_libraries(rdsd_channel PUBLIC rdsd_base Threads::Threads)

add_library(rdsd_control STATIC
  control/admin.cpp
  control/daemon_connection.cpp
  control/discovery.cpp
  control/keeper_protocol.cpp
  control/protocol.cpp)
target_link_libraries(rdsd_control PUBLIC rdsd_base)

add_library(rdsd SHARED
  client/client_socket.cpp
  client/descriptor_table.cpp
  client/doorbell.cpp
  client/entry.cpp
  client/naming.cpp
  client/options.cpp
  client/outcomes.cpp
  client/receive.cpp
  client/send.cpp
  client/waiting.cpp)
add_library(rdsd::rdsd ALIAS rdsd)
target_include_directories(rdsd PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(rdsd PRIVATE rdsd_channel rdsd_control)
target_link_options(rdsd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map
  LINKER:-Bsymbolic-functions)
set_target_properties(rdsd PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
