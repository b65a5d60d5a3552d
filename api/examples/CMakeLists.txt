# Also a project of its own, to be built against an installed rdsd.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.16)
  project(rdsd_examples C CXX)
  find_package(rdsd REQUIRED)
endif()

add_executable(rds-hello hello.c)
target_link_libraries(rds-hello PRIVATE rdsd::rdsd)

add_executable(rds-fan-out fan_out.cpp)
target_compile_features(rds-fan-out PRIVATE cxx_std_20)
target_link_libraries(rds-fan-out PRIVATE rdsd::rdsd)

add_executable(rds-relay relay.cpp)
target_compile_features(rds-relay PRIVATE cxx_std_20)
target_link_libraries(rds-relay PRIVATE rdsd::rdsd)

add_executable(rds-embedded embedded.c)
target_link_libraries(rds-embedded PRIVATE rdsd::embedded)
