add_library(rdsd_runtime STATIC
  runtime/actor_loop.cpp
  runtime/log.cpp
  runtime/loop.cpp
  runtime/mail.cpp
  runtime/system.cpp)
target_link_libraries(rdsd_runtime PUBLIC rdsd_base caf::core fmt::fmt PRIVATE spdlog::spdlog)

add_library(rdsd_name_registry STATIC names/name_registry.cpp)
target_link_libraries(rdsd_name_registry PUBLIC rdsd_base PRIVATE fmt::fmt)

# The actors, on any network: the simulator links this and no more.
add_library(rdsd_actors STATIC
  ack_machine.cpp
  classes/choice.cpp
  classes/link_turns.cpp
  connection.cpp
  connection_lane.cpp
  connection_receiver.cpp
  connection_sender.cpp
  destination_book.cpp
  events/events.cpp
  events/raise.cpp
  events/remote_feed.cpp
  events/spells.cpp
  group_dialer.cpp
  group_lanes.cpp
  group_reports.cpp
  group_status.cpp
  inheritance.cpp
  kernel/connection_intake.cpp
  kernel/connection_lines.cpp
  kernel/group_links.cpp
  kernel/link_base.cpp
  kernel/node_door.cpp
  kernel/tcp_link.cpp
  link_base.cpp
  link_group.cpp
  link_routes.cpp
  management/violations.cpp
  memory_reserve.cpp
  names/name_desk.cpp
  node.cpp
  node_context.cpp
  node_loops.cpp
  partitions/gate.cpp
  partitions/roll.cpp
  peer_directory.cpp
  recovery.cpp
  service_desk.cpp
  socket.cpp
  socket_directory.cpp
  socket_inlet.cpp
  socket_memory.cpp
  socket_outlet.cpp
  status_rounds.cpp
  stranger_pass.cpp
  stream_link.cpp
  user_ledger.cpp)
target_link_libraries(rdsd_actors
  PUBLIC rdsd_runtime rdsd_journal rdsd_channel rdsd_security PRIVATE rdsd_tcp)

target_link_libraries(rdsd_actors PUBLIC rdsd_name_registry)

add_subdirectory(config)
add_subdirectory(management)
add_subdirectory(events)
add_subdirectory(rdma)

# The actors on this machine's network, with real clients.
add_library(rdsd_node STATIC
  classes/status.cpp
  daemon/acceptor.cpp
  daemon/allowances.cpp
  daemon/client_descriptors.cpp
  daemon/client_door.cpp
  daemon/control_socket.cpp
  daemon/events_json.cpp
  daemon/host.cpp
  daemon/kernel_info.cpp
  daemon/linger_guard.cpp
  daemon/machine.cpp
  daemon/own_addresses.cpp
  daemon/partition_report.cpp
  daemon/peer_credentials.cpp
  daemon/pinning.cpp
  daemon/reloader.cpp
  daemon/services_json.cpp
  daemon/session.cpp
  daemon/status_gatherer.cpp
  daemon/status_json.cpp
  daemon/status_sums.cpp
  daemon/subscriber_line.cpp
  daemon/tcp_driver.cpp
  keeper/keeper.cpp
  keeper/keepers.cpp
  keeper/shelf.cpp
  management/agent.cpp)
target_link_libraries(rdsd_node
  PUBLIC rdsd_actors rdsd_config rdsd_control
  PRIVATE rdsd_management rdsd_rdma_actors rdsd_tcp nlohmann_json::nlohmann_json)
set_source_files_properties(daemon/host.cpp daemon/status_json.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")

# What only the daemon does around its node, so that the embedded library needs no libsystemd.
add_library(rdsd_service STATIC daemon/daemon.cpp daemon/roll_call.cpp daemon/service_manager.cpp)
target_link_libraries(rdsd_service PUBLIC rdsd_node PRIVATE PkgConfig::systemd)

add_subdirectory(embedded)
add_subdirectory(metrics)
