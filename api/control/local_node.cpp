#include "api/control/local_node.hpp"

#include "api/control/simulation.hpp"

#include <pthread.h>

#include <mutex>
#include <vector>

namespace rdsd::control {
namespace {

struct local_nodes {
  std::mutex mutex;
  std::vector<std::shared_ptr<local_node>> all;
  /// A child of fork must neither use its parent's nodes nor end them.
  std::size_t inherited = 0;
};

/// Never destroyed, since other threads may run during exit.
local_nodes& nodes() {
  static auto* const only = [] {
    pthread_atfork([] { nodes().mutex.lock(); }, [] { nodes().mutex.unlock(); },
                   [] {
                     nodes().inherited = nodes().all.size();
                     nodes().mutex.unlock();
                   });
    return new local_nodes;
  }();
  return *only;
}

} // namespace

void add_local_node(std::shared_ptr<local_node> node) {
  const std::lock_guard lock{nodes().mutex};
  nodes().all.push_back(std::move(node));
}

void remove_local_node(const local_node& node) {
  const std::lock_guard lock{nodes().mutex};
  std::erase_if(nodes().all, [&node](const auto& each) { return each.get() == &node; });
}

std::shared_ptr<local_node> find_local_node(const std::string& path) {
  if (const auto* simulated = running_simulation.load(); simulated != nullptr && path.empty())
    return find_local_node(simulated->current_path());
  auto& [mutex, all, inherited] = nodes();
  const std::lock_guard lock{mutex};
  for (auto index = inherited; index < all.size(); ++index)
    if (path.empty() || all[index]->path() == path)
      return all[index];
  return nullptr;
}

} // namespace rdsd::control
