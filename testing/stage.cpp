#include "testing/stage.hpp"

namespace rdsd::sim {
namespace {

/// The world's own steps leave out the real descriptors of clients.
bool serve_descriptors(world& nodes) {
  bool any = false;
  for (std::size_t node = 0; node < nodes.size(); ++node)
    if (nodes.is_up(node) && !nodes.is_paused(node))
      any = nodes.enter(node).home->turn({}) || any;
  return any;
}

} // namespace

stage::stage(std::size_t node_count, std::uint64_t seed, std::string path)
    : world_(std::in_place, node_count, seed, 1, equipment{.is_plain = true}),
      desk_(std::in_place, *world_, std::move(path)), now_(world_->now()) {}

bool stage::settle() {
  bool any = false;
  with([&any](world& nodes, front_desk& desk) {
    for (bool busy = true; busy; any = any || busy) {
      busy = desk.serve();
      any = nodes.settle() || any;
      busy = serve_descriptors(nodes) || busy;
    }
  });
  return any;
}

void stage::skip_towards(time_point end) {
  with([&](world& nodes, front_desk& /*desk*/) {
    nodes.skip_towards(end);
    now_ = nodes.now();
  });
}

void stage::end() {
  with([this](world& nodes, front_desk& /*desk*/) {
    // Actors and their sockets refer to the desk, and that to a loop.
    for (std::size_t node = 0; node < nodes.size(); ++node)
      nodes.power_off(node);
    desk_.reset();
    world_.reset();
    has_ended_ = true;
  });
}

} // namespace rdsd::sim
