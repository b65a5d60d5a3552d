add_library(rdsd_embedded SHARED driven_node.cpp embedded_node.cpp entry.cpp threaded_node.cpp)
add_library(rdsd::embedded ALIAS rdsd_embedded)
target_link_libraries(rdsd_embedded PUBLIC rdsd PRIVATE rdsd_node)
# librdsd holds on to a node's code for as long as it has one of its sockets.
target_link_options(rdsd_embedded PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(rdsd_embedded PROPERTIES
  OUTPUT_NAME rdsd-embedded EXPORT_NAME embedded VERSION ${PROJECT_VERSION} SOVERSION 0
  INSTALL_RPATH $ORIGIN)
