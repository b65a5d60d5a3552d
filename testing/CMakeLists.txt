# The simulator, which the tests in tests/sim/ use too.
add_library(rdsd_simulator STATIC core/network.cpp core/world.cpp)
target_link_libraries(rdsd_simulator PUBLIC rdsd_actors)
compile_in_batches(rdsd_simulator)

add_library(rdsd_testing SHARED
  cluster.cpp facade.cpp front_desk.cpp polling.cpp scheduler.cpp stage.cpp)
add_library(rdsd::testing ALIAS rdsd_testing)
target_compile_features(rdsd_testing PUBLIC cxx_std_20)
target_link_libraries(rdsd_testing PUBLIC rdsd PRIVATE rdsd_simulator rdsd_node ${CMAKE_DL_LIBS})
# librdsd holds on to a cluster's code for as long as it has one of its sockets.
target_link_options(rdsd_testing PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(rdsd_testing PROPERTIES
  OUTPUT_NAME rdsd-testing EXPORT_NAME testing VERSION ${PROJECT_VERSION} SOVERSION 0
  INSTALL_RPATH $ORIGIN LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
compile_off_the_data_path(rdsd_testing)
set_source_files_properties(polling.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

install(TARGETS rdsd_testing EXPORT rdsd)
configure_file(rdsd-testing.pc.in rdsd-testing.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rdsd-testing.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
