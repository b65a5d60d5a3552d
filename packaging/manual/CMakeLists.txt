# Manual pages and bash completion are made from the programs' help, the headers and docs/.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB inputs CONFIGURE_DEPENDS *.py *.md
  ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/api/include/rdsd/*.h)
add_custom_command(OUTPUT made
  COMMAND ${CMAKE_COMMAND} -E rm -rf share
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
          --programs $<TARGET_FILE_DIR:rdsctl> --version ${PROJECT_VERSION} --into share
  COMMAND ${CMAKE_COMMAND} -E touch made
  DEPENDS ${inputs} rdsd_daemon rds-send rds-recv rdsctl
  COMMENT "Making manual pages and bash completion"
  VERBATIM)
add_custom_target(rdsd_manual ALL DEPENDS made)

install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/share/man/ TYPE MAN)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/share/bash-completion TYPE DATA)
