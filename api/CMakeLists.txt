add_library(rdsd_base STATIC
  base/address.cpp
  base/detached_process.cpp
  base/partition_choice.cpp base/poll_gauge.cpp
  base/question.cpp
  base/service_name.cpp)
target_sources(rdsd_base PRIVATE base/event_feed.cpp base/node_event.cpp)
target_include_directories(rdsd_base PUBLIC ${PROJECT_SOURCE_DIR})

add_library(rdsd_channel STATIC
  channel/client/chunk_store.cpp
  channel/client/flow_table.cpp
  channel/client/pins.cpp
  channel/client/quick_lock.cpp
  channel/client/receive_queue.cpp
  channel/client/send_claims.cpp
  channel/client/send_events.cpp
  channel/client/send_queue.cpp
  channel/mapping.cpp
  channel/node/idle_pages.cpp
  channel/node/receive_writer.cpp
  channel/node/send_reader.cpp
  channel/page_map.cpp)
target_link_libraries(rdsd_channel PUBLIC rdsd_base Threads::Threads)

add_library(rdsd_control STATIC
  control/admin.cpp
  control/daemon_connection.cpp
  control/discovery.cpp
  control/event_watch.cpp
  control/keeper_protocol.cpp
  control/local_node.cpp
  control/name_search.cpp
  control/private_daemon.cpp
  control/protocol.cpp)
target_link_libraries(rdsd_control PUBLIC rdsd_base)

# Whoever links this also links the library, or is the library.
add_library(rdsd_asking STATIC control/asking.cpp)
target_include_directories(rdsd_asking PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_link_libraries(rdsd_asking PUBLIC rdsd_base)

add_library(rdsd SHARED
  client/annotations.cpp
  client/client_socket.cpp
  client/compatible/addresses.cpp
  client/compatible/options.cpp
  client/compatible/sending.cpp
  client/descriptor_table.cpp
  client/doorbell.cpp
  client/embedding.cpp
  client/entry.cpp
  client/holdings.cpp
  client/lease.cpp
  client/linux_extras.cpp
  client/names/name_askers.cpp
  client/names/service_names.cpp
  client/node_events.cpp
  client/options/class_choice.cpp
  client/options/kernel_info.cpp
  client/options/linux_options.cpp
  client/options/options.cpp
  client/options/partition_options.cpp
  client/outcomes.cpp
  client/receive.cpp
  client/send.cpp
  client/send_rules.cpp
  client/signals.cpp
  client/sockets.cpp
  client/unshimmed.cpp
  client/waiting.cpp
  client/zero_copy.cpp)
add_library(rdsd::rdsd ALIAS rdsd)
target_include_directories(rdsd PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(rdsd PRIVATE rdsd_asking rdsd_channel rdsd_control)
target_link_options(rdsd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map
  LINKER:-Bsymbolic-functions)
set_target_properties(rdsd PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# See client/unshimmed.hpp.
foreach(call close fcntl fcntl64 ioctl getpeername getsockname getsockopt setsockopt
             recv __recv_chk recvmsg send)
  target_link_options(rdsd PRIVATE LINKER:--wrap=${call})
endforeach()

if(RDSD_CLIENT_ONLY)
  return()
endif()

add_library(rdsd-preload SHARED
  shim/descriptors.cpp
  shim/marks.cpp
  shim/next.cpp
  shim/sockets.cpp
  shim/start.cpp
  shim/transfer.cpp)
target_link_libraries(rdsd-preload PRIVATE rdsd rdsd_control ${CMAKE_DL_LIBS})
# Nothing but the interposed calls may take the place of a program's symbols, and none may wait to
# be bound until a signal handler makes it.
target_link_options(rdsd-preload PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim/exports.map LINKER:-z,now)
set_target_properties(rdsd-preload PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(shim/start.cpp PROPERTIES
  COMPILE_DEFINITIONS LIBRARY_TO_PROGRAMS="${lib_to_bin}")
