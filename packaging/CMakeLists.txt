# The service's files name absolute paths, so they are written when the prefix is known.
install(CODE "
  set(templates [[${CMAKE_CURRENT_SOURCE_DIR}]])
  set(scratch [[${CMAKE_CURRENT_BINARY_DIR}]])
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  set(sysconfdir [[${CMAKE_INSTALL_SYSCONFDIR}]])")
install(SCRIPT install_service.cmake)
install(FILES rdsd.sysusers RENAME rdsd.conf DESTINATION lib/sysusers.d)

if(RDSD_MANUAL)
  add_subdirectory(manual)
else()
  add_custom_target(rdsd_manual) # ./run names it.
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(debian)
endif()
