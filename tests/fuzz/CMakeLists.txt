if(NOT RDSD_FUZZ)
  # Nothing builds this. It puts the sources into the compile database, for the lint stage.
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz_sources PRIVATE rdsd_node rdsd_cli)
  set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF) # Each defines `run` and `seeds`.
  return()
endif()

option(RDSD_FUZZ_OPTIMIZED "Optimize the parts of the fuzz targets that have no actors" ON)

add_library(fuzz_harness OBJECT harness.cpp)
target_link_libraries(fuzz_harness PUBLIC rdsd_base)
target_compile_options(fuzz_harness PRIVATE
  -fno-sanitize=fuzzer-no-link -Wno-unused-command-line-argument)
target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer)

# Parts of larger libraries, whose other parts would only take time to build.
function(add_excerpt name folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC rdsd_protocol)
  target_compile_definitions(${name} PRIVATE RDSD_VERSION="${PROJECT_VERSION}")
endfunction()

add_excerpt(fuzz_rdma_parsers transport/rdma
  fragment.cpp kernel_fragments.cpp kernel_terms.cpp reassembler.cpp terms.cpp)

add_excerpt(fuzz_cli_parsers cli
  common/command_line.cpp common/formats.cpp common/io.cpp rds-send/record_splitter.cpp)
target_include_directories(fuzz_cli_parsers PUBLIC ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(fuzz_cli_parsers PRIVATE Boost::program_options)

# The daemon without all that dials or listens.
get_target_property(daemon_sources rdsd_node SOURCES)
list(FILTER daemon_sources EXCLUDE REGEX
  "/(acceptor|control_socket|host|own_addresses|tcp_driver)\\.cpp")
add_excerpt(fuzz_sessions actors ${daemon_sources})
target_link_libraries(fuzz_sessions PUBLIC rdsd_actors rdsd_config rdsd_control rdsd_management)

function(add_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 with "" "" "SOURCES;LIBRARIES")
  add_executable(fuzz_${name} ${name}.cpp ${with_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness ${with_LIBRARIES})
endfunction()

add_fuzz_target(native SOURCES native_windows.cpp LIBRARIES fuzz_rdma_parsers)
add_fuzz_target(kernel LIBRARIES fuzz_rdma_parsers)
add_fuzz_target(handshake SOURCES handshake_opening.cpp LIBRARIES fuzz_rdma_parsers rdsd_security)
add_fuzz_target(channel SOURCES scribble.cpp LIBRARIES rdsd_channel rdsd_protocol)
add_fuzz_target(requests SOURCES peer_seeds.cpp quiet_daemon.cpp scribble.cpp
  LIBRARIES fuzz_sessions)
add_fuzz_target(services LIBRARIES rdsd_protocol)
target_sources(fuzz_services PRIVATE service_names.cpp)
target_link_libraries(fuzz_services PRIVATE rdsd_name_registry)
target_sources(fuzz_services PRIVATE management_parts.cpp)
target_link_libraries(fuzz_services PRIVATE rdsd_management)
target_sources(fuzz_services PRIVATE services_events.cpp)
target_link_libraries(fuzz_services PRIVATE rdsd_event_rules)
add_fuzz_target(stored SOURCES stored_text.cpp LIBRARIES rdsd_config rdsd_journal fuzz_cli_parsers)

if(RDSD_FUZZ_OPTIMIZED)
  foreach(target rdsd_base rdsd_channel rdsd_journal rdsd_protocol rdsd_security fuzz_harness
                 fuzz_rdma_parsers fuzz_native fuzz_kernel fuzz_handshake fuzz_channel fuzz_stored)
    target_compile_options(${target} PRIVATE -O1)
  endforeach()
endif()
