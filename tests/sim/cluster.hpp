#pragma once

#include "testing/core/world.hpp"
#include "tests/seed.hpp"
#include "tests/sim/client.hpp"

#include <deque>

namespace rdsd::sim {

/// Who binds a socket, and its choice of partition.
struct applicant {
  credentials who;
  std::string choice;
};

/// The simulator with clients that work on their channels directly, so that a test can stop the
/// nodes between any two steps of a call.
class cluster : public world {
public:
  using world::world;

  /// A socket that is asked to bind `where`; it is bound once the cluster has run.
  client& open(std::size_t node, const endpoint& where, const applicant& by = {});
  /// The same on the node's first address, and it runs the node's actors.
  client& bind(std::size_t node, std::uint16_t port, const applicant& by = {});

private:
  std::deque<client> clients_;
};

} // namespace rdsd::sim
