#include "api/client/embedding.hpp"

#include "api/client/entry.hpp"

void rdsd_private_add_node(const std::shared_ptr<rdsd::control::local_node>& node) {
  rdsd::control::add_local_node(node);
}

void rdsd_private_remove_node(const rdsd::control::local_node& node) {
  rdsd::control::remove_local_node(node);
}

int rdsd_private_fail(int code, const char* text) {
  return rdsd::client::fail(code, text);
}
