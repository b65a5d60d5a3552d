add_library(rdsd_security STATIC
  admission.cpp
  key_file.cpp
  keyring.cpp
  link_opening.cpp
  management_call.cpp
  management_gate.cpp
  management_seal.cpp
  openssl_heap.cpp
  partition_table.cpp
  tls_session.cpp)
target_link_libraries(rdsd_security PUBLIC rdsd_protocol OpenSSL::SSL)
