#pragma once

#include "transport/protocol/links/link_path.hpp"

#include <vector>

namespace rdsd {

/// How fit a link is to take connections, best first.
enum class link_standing : std::uint8_t { ready, damped, drained };

/// Chooses the link for each of a peer's connections: by standing, then RDMA before TCP, then the
/// one with the fewest connections, then the one between the connection's own addresses. That
/// choice is among the plain links. A connection with a mark then takes the marked link beside it.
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

  explicit spreading(std::vector<candidate> links);

  /// For a connection that has no link. Any link is better than none, which is 0.
  link_id place(const address_pair& connection, std::uint8_t dscp = 0);
  /// For one that is on `current`: a link that is clearly better, or else `current`.
  link_id improve(const address_pair& connection, link_id current, std::uint8_t dscp = 0);

private:
  candidate* best_for(const address_pair& connection, const candidate* current);
  /// The link beside `plain` that has the mark, if that is as fit, and otherwise `plain`.
  link_id beside(const candidate& plain, std::uint8_t dscp, link_id current) const;

  /// Each also counts the connections of the marked links beside it.
  std::vector<candidate> links_;
  std::vector<candidate> marked_;
};

} // namespace rdsd
