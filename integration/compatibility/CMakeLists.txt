# It stands for any program: it links only libc, and passes bad pointers on purpose.
add_executable(rds-conformance
  conformance/ancillary.c
  conformance/buffers.c
  conformance/info.c
  conformance/main.c
  conformance/memory.c
  conformance/naming.c
  conformance/observe.c
  conformance/options.c
  conformance/polling.c
  conformance/sharing.c
  conformance/transfer.c
  conformance/waiting.c)
target_compile_definitions(rds-conformance PRIVATE _GNU_SOURCE)
target_compile_options(rds-conformance PRIVATE -fno-sanitize=all)
target_link_options(rds-conformance PRIVATE -fno-sanitize=all)
target_link_libraries(rds-conformance PRIVATE Threads::Threads)
add_dependencies(rds-conformance rdsd_daemon rdsctl)

add_integration_suite(shim_tests library_options_test.cpp run_test.cpp)
target_link_libraries(shim_tests PRIVATE GTest::gmock)
target_compile_definitions(shim_tests PRIVATE FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_sources(shim_tests PRIVATE compare_test.cpp)
add_dependencies(shim_tests rdsctl)

foreach(part conformance programs)
  add_test(NAME shim_${part}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/suite $<TARGET_FILE_DIR:rds-conformance> ${part})
  set_tests_properties(shim_${part} PROPERTIES
    LABELS integration SKIP_RETURN_CODE 77 ENVIRONMENT RDSD_TEST_PRELOAD=${sanitizer_library})
endforeach()

add_test(NAME shim_against_kernel
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../vm/run-in-vm
          ${CMAKE_CURRENT_SOURCE_DIR}/suite $<TARGET_FILE_DIR:rds-conformance> kernel)
set_tests_properties(shim_against_kernel PROPERTIES
  LABELS vm PROCESSORS 2 TIMEOUT 1000 ENVIRONMENT RDSD_VM_TIMEOUT=900)
