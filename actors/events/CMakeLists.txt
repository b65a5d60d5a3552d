# The plain classes. What knows the node is part of rdsd_actors.
add_library(rdsd_event_rules STATIC
  board.cpp congestion_log.cpp funnel.cpp queues.cpp subscription.cpp)
target_link_libraries(rdsd_event_rules PUBLIC rdsd_base fmt::fmt)
target_link_libraries(rdsd_actors PUBLIC rdsd_event_rules)
