pkg_check_modules(zeromq REQUIRED IMPORTED_TARGET libzmq)
find_package(nng CONFIG QUIET)

add_library(rdsd_bench_core STATIC
  board.cpp
  cases.cpp
  measure.cpp
  report/chart.cpp
  report/json.cpp
  report/results.cpp
  report/tables.cpp
  trials/classes.cpp
  trials/conditions.cpp
  trials/crew.cpp
  trials/failover.cpp
  trials/meters.cpp
  trials/traffic.cpp
  trials/ucx.cpp)
target_link_libraries(rdsd_bench_core PUBLIC rdsd_harness fmt::fmt)

add_executable(rdsd-bench-worker
  worker/libc_port.cpp
  worker/main.cpp
  worker/rdsd_port.cpp
  worker/tcp_port.cpp
  worker/zeromq_port.cpp)
target_link_libraries(rdsd-bench-worker PRIVATE rdsd_bench_core rdsd::embedded PkgConfig::zeromq)
if(nng_FOUND)
  target_compile_definitions(rdsd_bench_core PUBLIC NNG_RELEASE="${nng_VERSION}")
  target_sources(rdsd-bench-worker PRIVATE worker/nng_port.cpp)
  target_link_libraries(rdsd-bench-worker PRIVATE nng::nng)
endif()

# A sanitizer would add system calls of its own.
add_executable(rdsd-bench-probe trials/probe.cpp)
target_compile_options(rdsd-bench-probe PRIVATE -fno-sanitize=all)
target_link_options(rdsd-bench-probe PRIVATE -fno-sanitize=all)

add_executable(rdsd_bench main.cpp plan.cpp)
set_target_properties(rdsd_bench PROPERTIES OUTPUT_NAME rdsd-bench)
target_compile_definitions(rdsd_bench
  PRIVATE COMPILER_RELEASE="${CMAKE_CXX_COMPILER_ID} C++ ${CMAKE_CXX_COMPILER_VERSION}")
target_include_directories(rdsd_bench PRIVATE ${zeromq_INCLUDE_DIRS})
target_link_libraries(rdsd_bench PRIVATE rdsd_bench_core Boost::program_options)
add_dependencies(rdsd_bench rdsd-bench-worker rdsd-bench-probe rdsctl)

if(NOT RDSD_SANITIZE)
  add_library(rdsd-bench-allocations MODULE trials/allocation_counter.cpp)
  set_target_properties(rdsd-bench-allocations PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(rdsd_bench rdsd-bench-allocations)
endif()

add_integration_suite(bench_tests bench_test.cpp)
target_link_libraries(bench_tests PRIVATE rdsd_bench_core GTest::gmock)
target_compile_definitions(bench_tests PRIVATE PAGE="${PROJECT_SOURCE_DIR}/docs/performance.md")
add_dependencies(bench_tests rdsd_bench)
