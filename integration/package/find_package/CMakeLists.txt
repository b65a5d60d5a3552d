# A project in C++ that uses an installed rdsd.
cmake_minimum_required(VERSION 3.16)
project(finding CXX)

find_package(rdsd 0.1 REQUIRED)

add_executable(client ../client.cpp)
target_compile_features(client PRIVATE cxx_std_20)
target_link_libraries(client PRIVATE rdsd::rdsd)
