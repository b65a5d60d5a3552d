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
  classes/choice.cpp
  classes/link_turns.cpp
  connection/ack_machine.cpp
  connection/connection.cpp
  connection/connection_lane.cpp
  connection/connection_receiver.cpp
  connection/connection_sender.cpp
  events/events.cpp
  events/raise.cpp
  events/remote_feed.cpp
  events/spells.cpp
  group/group_dialer.cpp
  group/group_lanes.cpp
  group/group_reports.cpp
  group/group_roster.cpp
  group/group_status.cpp
  group/link_group.cpp
  kernel/connection_lines.cpp
  kernel/group_kernel_links.cpp
  kernel/kernel_door.cpp
  kernel/kernel_intake.cpp
  kernel/kernel_link_base.cpp
  kernel/tcp_link.cpp
  link/link_base.cpp
  link/link_routes.cpp
  link/stranger_pass.cpp
  link/stream_link.cpp
  management/violations.cpp
  memory_reserve.cpp
  names/name_desk.cpp
  node/destination_book.cpp
  node/flow_router.cpp
  node/inheritance.cpp
  node/node.cpp
  node/node_loops.cpp
  node/peer_directory.cpp
  node/rail_keeper.cpp
  node/recovery.cpp
  node/service_desk.cpp
  node/socket_directory.cpp
  node/status_rounds.cpp
  node/user_ledger.cpp
  node_context.cpp
  partitions/gate.cpp
  partitions/roll.cpp
  socket/socket.cpp
  socket/socket_inlet.cpp
  socket/socket_memory.cpp
  socket/socket_outlet.cpp
  socket/socket_outlet_status.cpp
  socket/socket_reports.cpp)
target_link_libraries(rdsd_actors
  PUBLIC rdsd_runtime rdsd_journal rdsd_channel rdsd_security PRIVATE rdsd_tcp)

target_link_libraries(rdsd_actors PUBLIC rdsd_name_registry)

add_subdirectory(config)
add_subdirectory(management)
add_subdirectory(events)
add_subdirectory(rdma)

# The actors on this machine's network, with real clients.
add_library(rdsd_node STATIC
  control/client_descriptors.cpp
  control/client_door.cpp
  control/control_line.cpp
  control/control_socket.cpp
  control/peer_credentials.cpp
  control/session.cpp
  control/socket_opening.cpp
  control/subscriber_line.cpp
  daemon/host.cpp
  daemon/own_addresses.cpp
  daemon/reloader.cpp
  daemon/tcp_driver.cpp
  keeper/keeper.cpp
  keeper/keepers.cpp
  keeper/shelf.cpp
  management/agent.cpp
  os/acceptor.cpp
  os/allowances.cpp
  os/linger_guard.cpp
  os/machine.cpp
  os/pinning.cpp
  status/classes_json.cpp
  status/events_json.cpp
  status/kernel_info.cpp
  status/partition_report.cpp
  status/services_json.cpp
  status/status_gatherer.cpp
  status/status_json.cpp
  status/status_sums.cpp)
target_link_libraries(rdsd_node
  PUBLIC rdsd_actors rdsd_config rdsd_control
  PRIVATE rdsd_management rdsd_rdma_actors rdsd_tcp nlohmann_json::nlohmann_json)
set_source_files_properties(daemon/host.cpp status/status_json.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")

# What only the daemon does around its node, so that the embedded library needs no libsystemd.
add_library(rdsd_service STATIC daemon/daemon.cpp daemon/roll_call.cpp daemon/service_manager.cpp)
target_link_libraries(rdsd_service PUBLIC rdsd_node PRIVATE PkgConfig::systemd)

add_subdirectory(embedded)
add_subdirectory(metrics)
