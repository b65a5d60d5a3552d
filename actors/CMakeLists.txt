add_library(rdsd_runtime STATIC
  runtime/actor_loop.cpp
  runtime/log.cpp
  runtime/loop.cpp
  runtime/system.cpp)
target_link_libraries(rdsd_runtime PUBLIC rdsd_base caf::core fmt::fmt PRIVATE spdlog::spdlog)

# The actors, on any network: the simulator links this and no more.
add_library(rdsd_actors STATIC
  ack_machine.cpp
  connection.cpp
  connection_receiver.cpp
  connection_sender.cpp
  inheritance.cpp
  link_base.cpp
  link_group.cpp
  node.cpp
  peer_directory.cpp
  recovery.cpp
  socket.cpp
  socket_directory.cpp
  socket_inlet.cpp
  socket_outlet.cpp
  stream_link.cpp)
target_link_libraries(rdsd_actors PUBLIC rdsd_runtime rdsd_journal rdsd_channel)

add_subdirectory(rdma)

# The actors on this machine's network, with real clients.
add_library(rdsd_node STATIC
  daemon/acceptor.cpp
  daemon/client_descriptors.cpp
  daemon/control_socket.cpp
  daemon/daemon.cpp
  daemon/machine.cpp
  daemon/own_addresses.cpp
  daemon/session.cpp
  daemon/status_json.cpp
  daemon/tcp_driver.cpp
  keeper/keeper.cpp
  keeper/keepers.cpp)
target_link_libraries(rdsd_node
  PUBLIC rdsd_actors rdsd_control
  PRIVATE rdsd_rdma_actors rdsd_tcp nlohmann_json::nlohmann_json)
set_source_files_properties(daemon/daemon.cpp daemon/status_json.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")
