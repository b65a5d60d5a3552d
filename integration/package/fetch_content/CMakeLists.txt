# A project in C that fetches rdsd from RDSD_URL, and has tests of its own.
cmake_minimum_required(VERSION 3.25)
project(fetching C)
include(CTest)

include(FetchContent)
FetchContent_Declare(rdsd GIT_REPOSITORY ${RDSD_URL} GIT_TAG main)
FetchContent_MakeAvailable(rdsd)

add_executable(client ../client.c)
target_link_libraries(client PRIVATE rdsd::rdsd)
