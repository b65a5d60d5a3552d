# What `cmake --install` delivers beside the client library. packaging/ adds the service and the
# manual.
set(programs rdsd_daemon rds-send rds-recv rdsctl)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(run_path "$ORIGIN/${bin_to_lib}" "$ORIGIN/../lib") # The second is for the build tree.
list(REMOVE_DUPLICATES run_path)
set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH ${run_path})
# CMake would pad a run path that it has to change with empty entries, which mean the current folder.
set_target_properties(${programs} rdsd_embedded rdsd_testing rdsd-preload PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs})

install(TARGETS rdsd_embedded EXPORT rdsd)
configure_file(packaging/rdsd-embedded.pc.in rdsd-embedded.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rdsd-embedded.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set_property(TARGET rdsd-preload APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
install(TARGETS rdsd-preload)

install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
# The manual links to the headers by their place in the source tree.
file(RELATIVE_PATH doc_to_include ${CMAKE_INSTALL_FULL_DOCDIR}/api/include
  ${CMAKE_INSTALL_FULL_INCLUDEDIR}/rdsd)
file(CREATE_LINK ${doc_to_include} ${PROJECT_BINARY_DIR}/headers.link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/headers.link RENAME rdsd
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/api/include)
