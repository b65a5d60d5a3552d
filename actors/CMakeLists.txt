add_library(rdsd_runtime STATIC
  runtime/actor_loop.cpp
  runtime/log.cpp
  runtime/loop.cpp
  runtime/system.cpp)
target_link_libraries(rdsd_runtime PUBLIC rdsd_base caf::core fmt::fmt PRIVATE spdlog::spdlog)

# The actors, on any network: the simulator links this and no more.
add_library(rdsd_actors STATIC
  link_base.cpp)
target_link_libraries(rdsd_actors PUBLIC rdsd_runtime rdsd_protocol)

add_subdirectory(rdma)
