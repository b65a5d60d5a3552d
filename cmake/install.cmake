# What `cmake --install` delivers. Its parts find each other by relative paths, so the prefix can be
# chosen at install time, and moved afterwards.
include(CMakePackageConfigHelpers)

set(programs rdsd_daemon rds-send rds-recv rdsctl)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS ${programs})

install(TARGETS rdsd rdsd_embedded EXPORT rdsd)
set_property(TARGET rdsd-preload APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
install(TARGETS rdsd-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY api/include/rdsd TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rdsd)
install(EXPORT rdsd NAMESPACE rdsd:: FILE rdsdConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rdsdConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rdsdConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# Outside /usr the loader would not find the library by itself.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  set(pc_rpath " -Wl,-rpath,\${libdir}")
endif()
foreach(name rdsd rdsd-embedded)
  configure_file(packaging/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
