# Settings, from flags and from a file. It has no actors.
add_library(rdsd_config STATIC
  accounts.cpp
  arguments.cpp
  class_values.cpp
  configuration.cpp
  file.cpp
  ini.cpp
  layers.cpp
  table.cpp
  values.cpp)
target_link_libraries(rdsd_config PUBLIC rdsd_security PRIVATE Boost::program_options PkgConfig::inih)
target_link_libraries(rdsd_config PRIVATE Threads::Threads)
target_compile_definitions(rdsd_config PRIVATE RDSD_VERSION="${PROJECT_VERSION}")
