add_integration_suite(service_tests service_test.cpp)
target_link_libraries(service_tests PRIVATE GTest::gmock)
add_dependencies(service_tests rdsctl)

# These look at what is delivered, so a sanitized build has no use for them.
set(checks "")
if(NOT RDSD_SANITIZE)
  list(APPEND checks client_only exports)
endif()
if(RDSD_MANUAL)
  list(APPEND checks debian_package manual)
endif()
foreach(check ${checks})
  add_test(NAME package.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${check}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${check} PROPERTIES LABELS package)
endforeach()

# Other projects build these. Here they only get our warnings and lint.
add_library(package_clients OBJECT client.c client.cpp)
target_link_libraries(package_clients PRIVATE rdsd::rdsd)
