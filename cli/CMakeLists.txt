add_subdirectory(rdsd)

add_library(rdsd_cli STATIC
  common/command_line.cpp
  common/formats.cpp
  common/io.cpp
  common/private_daemon.cpp
  common/program.cpp
  common/progress.cpp
  common/route.cpp
  common/service_names.cpp
  common/stop_signal.cpp
  common/terminal.cpp
  common/watchdog.cpp)
target_link_libraries(rdsd_cli
  PUBLIC rdsd::rdsd rdsd_control rdsd_base fmt::fmt
  PRIVATE Boost::program_options nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(common/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")

add_executable(rds-send
  rds-send/input.cpp
  rds-send/main.cpp
  rds-send/record_splitter.cpp
  rds-send/sender.cpp
  rds-send/tally.cpp)
target_link_libraries(rds-send PRIVATE rdsd_cli)

add_executable(rds-recv
  rds-recv/file_sink.cpp
  rds-recv/main.cpp
  rds-recv/output_file.cpp
  rds-recv/receiver.cpp
  rds-recv/record_sink.cpp)
target_link_libraries(rds-recv PRIVATE rdsd_cli)

# What top and doctor make of a status, apart from the commands so that tests can link it.
add_library(rdsctl_views STATIC
  rdsctl/doctor/host_facts.cpp
  rdsctl/doctor/judge.cpp
  rdsctl/doctor/judge_host.cpp
  rdsctl/doctor/judge_network.cpp
  rdsctl/node_view.cpp
  rdsctl/top/frame.cpp
  rdsctl/top/layout.cpp)
target_link_libraries(rdsctl_views PUBLIC rdsd_cli PRIVATE nlohmann_json::nlohmann_json)

add_executable(rdsctl
  rdsctl/attribute_text.cpp
  rdsctl/bench/command.cpp
  rdsctl/bench/line.cpp
  rdsctl/bench/measure.cpp
  rdsctl/bench/report.cpp
  rdsctl/bench/server.cpp
  rdsctl/bench/session.cpp
  rdsctl/doctor/command.cpp
  rdsctl/doctor/reach.cpp
  rdsctl/event_source.cpp
  rdsctl/events.cpp
  rdsctl/keygen.cpp
  rdsctl/link.cpp
  rdsctl/main.cpp
  rdsctl/names.cpp
  rdsctl/manage.cpp
  rdsctl/ping.cpp
  rdsctl/records.cpp
  rdsctl/reload.cpp
  rdsctl/remote_node.cpp
  rdsctl/reset.cpp
  rdsctl/run.cpp
  rdsctl/sections.cpp
  rdsctl/shutdown.cpp
  rdsctl/status.cpp
  rdsctl/table.cpp
  rdsctl/top/command.cpp
  rdsctl/top/sampler.cpp
  rdsctl/top/screen.cpp)
set_source_files_properties(rdsctl/doctor/command.cpp PROPERTIES
  COMPILE_DEFINITIONS RDSD_VERSION="${PROJECT_VERSION}")
target_link_libraries(rdsctl PRIVATE rdsctl_views nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(rdsctl PRIVATE rdsd_asking rdsd_management_messages rdsd_security)
add_dependencies(rdsctl rdsd-preload)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(rdsctl/run.cpp PROPERTIES
  COMPILE_DEFINITIONS PROGRAMS_TO_LIBRARY="${bin_to_lib}")
