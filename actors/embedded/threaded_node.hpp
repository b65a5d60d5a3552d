#pragma once

#include "actors/embedded/embedded_node.hpp"

#include <thread>

namespace rdsd {

/// An embedded node on threads of its own, which take none of the program's signals. Its clients
/// treat it as they would a daemon.
class threaded_node final : public embedded_node {
public:
  explicit threaded_node(config::configuration given) : embedded_node(std::move(given)) {}

  result<> start() override;
  void stop() override;

  control::node_driver* driver() override { return nullptr; }

private:
  std::thread thread_;
};

} // namespace rdsd
