cmake_minimum_required(VERSION 3.25)
project(rdsd VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Reliable Datagram Sockets in user space")

string(COMPARE EQUAL ${PROJECT_IS_TOP_LEVEL} OFF is_in_another_project)
option(RDSD_CLIENT_ONLY "Build only librdsd, which needs no other library" ${is_in_another_project})
option(RDSD_WERROR "Treat compiler warnings as errors" OFF)
option(RDSD_FUZZ "Instrument all for libFuzzer and add its targets; needs Clang" OFF)
set(RDSD_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= takes them")

include(CMakeDependentOption)
cmake_dependent_option(RDSD_MANUAL "Make manual pages and bash completion; needs Python" ON
  "NOT RDSD_SANITIZE;NOT RDSD_FUZZ;NOT CMAKE_CROSSCOMPILING" OFF) # It runs the programs.

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
else()
  set(BUILD_TESTING OFF) # The other project's choice is about its own tests.
endif()

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
find_package(Threads REQUIRED)

if(RDSD_FUZZ)
  # Clang warns of what libstdc++ 12's own stable_sort calls.
  add_compile_options(-Wno-deprecated-declarations)
  # The depth of the stack differs from run to run, and a seeded run must repeat.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth
    -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/uncounted.txt)
endif()

add_subdirectory(api)
include(cmake/install_client.cmake)
if(RDSD_CLIENT_ONLY)
  return()
endif()

include(cmake/dependencies.cmake)
add_subdirectory(transport)
add_subdirectory(actors)
add_subdirectory(cli)
add_subdirectory(testing)
include(cmake/install.cmake)
add_subdirectory(packaging)

compile_in_batches(rdsd_cli rdsd_node)
compile_off_the_data_path(
  rdsctl rdsctl_views rdsd_config rdsd_management rdsd_management_messages rdsd_metrics)

if(BUILD_TESTING)
  enable_testing()
  find_package(GTest REQUIRED)
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(integration)
  compile_in_batches(rdsd_bench_core rdsd_harness rdsd_sim)
endif()
if(BUILD_TESTING OR RDSD_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
