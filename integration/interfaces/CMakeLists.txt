add_executable(rdsd-samples
  samples/channel.cpp samples/journal.cpp samples/main.cpp samples/notation.cpp
  samples/services.cpp samples/wire.cpp)
target_link_libraries(rdsd-samples PRIVATE rdsd_channel rdsd_journal rdsd_rdma rdsd_security)
compile_as_tests(-O0 rdsd-samples)

add_executable(rdsd-idle-client idle_client.c)
target_link_libraries(rdsd-idle-client PRIVATE rdsd::rdsd)

# Only its debug information is of use.
add_library(rdsd_layouts OBJECT layouts.cpp)
target_link_libraries(rdsd_layouts PRIVATE rdsd_base)
set_target_properties(rdsd_layouts PROPERTIES UNITY_BUILD OFF)
target_compile_options(rdsd_layouts PRIVATE -O0 -g2 -fno-eliminate-unused-debug-types)

set(check /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py --build ${PROJECT_BINARY_DIR}
  --compiler ${CMAKE_C_COMPILER} --layouts $<TARGET_OBJECTS:rdsd_layouts>)

add_custom_target(record-interfaces COMMAND ${check} --record VERBATIM)
add_dependencies(record-interfaces
  rdsd-samples rdsd-idle-client rdsd_layouts rdsd_daemon rdsd_embedded rdsd_testing
  rds-send rds-recv rdsctl)

# Sizes, offsets and the journal's bytes are those of this processor.
set(records command-lines configuration events outputs)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND records c-abi layouts samples)
endif()
# These two take longest, and a sanitizer has nothing to see in them.
if(RDSD_SANITIZE)
  list(REMOVE_ITEM records command-lines layouts)
endif()
foreach(name ${records})
  add_test(NAME interfaces.${name} COMMAND ${check} ${name})
  set_tests_properties(interfaces.${name} PROPERTIES LABELS integration)
endforeach()

add_test(NAME interfaces.verdicts
  COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/record_test.py)
set_tests_properties(interfaces.verdicts PROPERTIES LABELS unit)
