#include "api/client/embedding.hpp"

#include "api/client/entry.hpp"

void rdsd_private_add_node(const std::shared_ptr<rdsd::control::local_node>& node) {
  rdsd::control::add_local_node(node);
}

void rdsd_private_remove_node(const rdsd::control::local_node& node) {
  rdsd::control::remove_local_node(node);
}

bool rdsd_private_begin_simulation(const rdsd::control::simulation& simulation) {
  const rdsd::control::simulation* none = nullptr;
  return !rdsd::control::is_simulated() && !rdsd::control::find_local_node({}) &&
         rdsd::control::running_simulation.compare_exchange_strong(none, &simulation);
}

void rdsd_private_end_simulation() {
  rdsd::control::running_simulation = nullptr;
}

bool rdsd_private_is_simulated() {
  return rdsd::control::is_simulated();
}

int rdsd_private_fail(int code, const char* text) {
  return rdsd::client::fail(code, text);
}
