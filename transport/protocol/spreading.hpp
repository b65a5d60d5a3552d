#pragma once

#include "transport/protocol/link_path.hpp"

#include <vector>

namespace rdsd {

/// How fit a link is to take connections, best first.
enum class link_standing : std::uint8_t { ready, damped, drained };

/// Chooses the link for each of a peer's connections: by standing, then RDMA before TCP, then the
/// one with the fewest connections, then the one between the connection's own addresses.
class spreading {
public:
  struct candidate {
    link_id link{};
    link_path path;
    link_standing standing = link_standing::ready;
    /// It has left a probe unanswered, or the peer has yet to confirm it.
    bool doubtful = false;
    std::size_t connections = 0;
  };

  explicit spreading(std::vector<candidate> links) : links_(std::move(links)) {}

  /// For a connection that has no link. Any link is better than none, which is 0.
  link_id place(const address_pair& connection);
  /// For one that is on `current`: a link that is clearly better, or else `current`.
  link_id improve(const address_pair& connection, link_id current);

private:
  candidate* best_for(const address_pair& connection, const candidate* current);

  std::vector<candidate> links_;
};

} // namespace rdsd
