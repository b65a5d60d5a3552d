pkg_check_modules(zeromq REQUIRED IMPORTED_TARGET libzmq)

add_executable(rdsd_bench main.cpp rdsd_port.cpp trial.cpp workload.cpp zeromq_port.cpp)
set_target_properties(rdsd_bench PROPERTIES OUTPUT_NAME rdsd-bench)
target_link_libraries(rdsd_bench
  PRIVATE rdsd_harness PkgConfig::zeromq Boost::program_options fmt::fmt)

# The receivers check every message, so the exit status says something. Speed is not judged.
add_test(NAME bench.runs_every_case COMMAND rdsd_bench --seconds 0.05 --runs 1)
set_tests_properties(bench.runs_every_case PROPERTIES LABELS integration)
