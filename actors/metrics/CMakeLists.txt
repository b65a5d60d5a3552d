# Only the daemon links this, so that no library of ours brings an HTTP server along.
add_library(rdsd_metrics STATIC
  class_series.cpp
  exporter.cpp
  http_server.cpp
  page.cpp
  series_book.cpp
  text_format.cpp)
target_link_libraries(rdsd_metrics PUBLIC rdsd_node PRIVATE rdsd_tcp PkgConfig::microhttpd)
