add_library(rdsd_base STATIC base/address.cpp)
target_include_directories(rdsd_base PUBLIC ${PROJECT_SOURCE_DIR})
