# What `cmake --install` delivers of the client library. The installed parts find each other by
# relative paths, so the prefix can be chosen at install time, and moved afterwards.
include(CMakePackageConfigHelpers)

install(TARGETS rdsd EXPORT rdsd)
install(DIRECTORY api/include/rdsd TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rdsd)
install(EXPORT rdsd NAMESPACE rdsd:: FILE rdsdConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rdsdConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rdsdConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/rdsd.pc.in under-usr/rdsd.pc @ONLY)
# Outside /usr the loader would not find the library by itself.
set(pc_rpath " -Wl,-rpath,\${libdir}")
configure_file(packaging/rdsd.pc.in elsewhere/rdsd.pc @ONLY)
install(CODE [[
  set(rdsd_place elsewhere)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    set(rdsd_place under-usr)
  endif()]])
install(FILES ${PROJECT_BINARY_DIR}/\${rdsd_place}/rdsd.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
