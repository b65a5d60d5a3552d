#pragma once

#include "transport/protocol/wire/link_frames.hpp"

#include <set>

namespace rdsd {

/// How the two ends of a connection agree on its link. A *lane* is one stay of a connection on one
/// link. Either end may propose a new lane at any time, and the other answers on the same link.
/// Tickets on different links overtake each other, and those on a link that dies are lost.
class lane_agreement {
public:
  enum class verdict : std::uint8_t {
    /// A later ticket has replaced it, or will.
    stale,
    /// It crossed our proposal, which stands. The peer yields when that reaches it.
    overruled,
    /// It answers our proposal.
    agreed,
    /// Leave any lane, and answer it.
    follow,
    /// The peer has moved to a lane that we have left. Propose anew.
    astray,
  };

  /// `serial` rises with each ticket of the node.
  lane_ticket propose(std::uint64_t serial) { return {proposed_ = serial, seen_, false}; }

  lane_ticket answer(std::uint64_t serial) {
    proposed_ = 0;
    return {serial, seen_, true};
  }

  /// The link of our lane is gone.
  void lane_lost() { proposed_ = 0; }

  /// Exactly one end `leads`.
  verdict judge(const lane_ticket& theirs, bool leads) {
    if (theirs.serial <= seen_)
      return verdict::stale;
    seen_ = theirs.serial;
    if (!theirs.answers)
      return leads && theirs.seen < proposed_ ? verdict::overruled : verdict::follow;
    if (proposed_ == 0)
      return verdict::astray;
    if (theirs.seen != proposed_)
      return verdict::stale;
    proposed_ = 0;
    return verdict::agreed;
  }

private:
  /// Our proposal that awaits its answer, or 0.
  std::uint64_t proposed_ = 0;
  std::uint64_t seen_ = 0;
};

/// The tags of one link. Each lane gets its own, so that late frames cannot pass for its own.
class tag_pool {
public:
  /// The lowest that is free, if any is.
  std::optional<connection_tag> take() {
    if (!returned_.empty())
      return returned_.extract(returned_.begin()).value();
    return unused_ < max_tags ? std::optional{connection_tag{unused_++}} : std::nullopt;
  }

  /// Only once nothing can overtake the tag's leave frame.
  void give_back(connection_tag tag) { returned_.insert(tag); }

private:
  std::set<connection_tag> returned_;
  std::uint16_t unused_ = 0;
};

} // namespace rdsd
