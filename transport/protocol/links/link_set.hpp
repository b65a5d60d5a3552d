#pragma once

#include "transport/protocol/links/flap_damper.hpp"
#include "transport/protocol/links/link_choice.hpp"
#include "transport/protocol/links/path_plan.hpp"
#include "transport/protocol/links/spreading.hpp"

namespace rdsd {

/// The links to one peer: which are let in, which are confirmed, and what became of those that
/// were.
///
/// The first link founds the group. A further one is confirmed when the token that we said on it
/// comes back in a roster on a link that is confirmed already. A peer without link groups has one.
class link_set {
public:
  struct arrival {
    link_id id{};
    link_path path;
    bool dialed = false;
    hello theirs;
    hello dialers;
  };

  struct link {
    link_id id{};
    bool dialed = false;
    std::uint64_t dial = 0;
    std::uint64_t token = 0;
    link_time since;
    bool confirmed = false;
    /// It came up in spite of an obstacle, and so is not closed for that.
    bool defies_obstacle = false;
    std::optional<roster_frame> roster;
  };

  struct entry {
    /// How operators know the path. It is the id of the first attempt on it.
    link_id number{};
    /// The link on it now, or else the last.
    link latest;
    bool is_up = false;
    /// The link was closed as needless, so the path is not worth listing.
    bool is_surplus = false;
    std::string last_down_reason;
    /// The reason is more than that the peer hung up.
    bool knows_why = false;
    std::string last_dial_error;
    link_choice choice{0};
    flap_damper damper;
    /// As it was before the latest link ended, in case that turns out to have been no fault.
    flap_damper damper_before;
    /// How many links on the path have ended by a fault.
    std::uint64_t resets = 0;
  };

  struct removal {
    link_id id{};
    drop_reason reason = drop_reason::failed;
    std::string text;
  };

  /// `serial` is that of the node's newest link, here and below.
  explicit link_set(std::uint64_t serial) : adopted_at_(serial) {}

  /// The links that `news` replaces, if it is let in. Remove those, and then `add` it.
  result<std::vector<link_id>> admit(const arrival& news, std::uint64_t serial);
  void add(const arrival& news, std::uint64_t token, link_time now);
  /// `is_fault` damps the path. A cause with code EALREADY means that the link is being replaced.
  void remove(link_id id, const failure& cause, bool is_fault, link_time now);
  /// Our hello for a dial on `path`. Empty if there is no room for the path.
  std::optional<hello> begin_dial(const link_path& path, link_id id, hello greeting,
                                  std::uint64_t serial);
  void dial_failed(const link_path& path, const std::string& reason);
  void forgive(const link_path& path) {
    entries_.at(path).damper = entries_.at(path).damper_before = {};
  }

  void take_roster(link_id from, roster_frame told);
  /// The link that the peer means, if we still have it.
  std::optional<removal> take_drop(link_id from, const drop_frame& drop);
  /// Confirms what can be, and returns the newest roster on any confirmed link.
  const roster* confirm();
  /// The links that should go. It also forgets paths that are of no further interest.
  std::vector<removal> weed(path_plan& plan, link_time::duration to_confirm, link_time now);

  roster roster_for(const path_plan& plan) const;
  /// The confirmed links.
  std::vector<spreading::candidate> candidates(const path_plan& plan, link_time now) const;
  static link_standing standing_of(const link_path& path, const entry& each, const path_plan& plan,
                                   link_time now);
  /// When the next link stops being damped.
  std::optional<link_time> next_trust(link_time now) const;

  const std::map<link_path, entry>& entries() const { return entries_; }
  /// Null unless the link is up.
  const std::pair<const link_path, entry>* find(link_id id) const;
  bool is_up(const link_path& path) const;
  /// The link on it is up, and this end has dialed it.
  bool has_dialed(const link_path& path) const {
    return is_up(path) && entries_.at(path).latest.dialed;
  }
  bool has_been_up(const link_path& path) const;
  bool has_unconfirmed() const;
  /// The latest hello, whose incarnation is 0 before the first.
  const hello& peer() const { return peer_; }
  bool peer_has_groups() const { return (peer_.features & feature_link_groups) != 0; }

private:
  entry* entry_for(const link_path& path, link_id number);
  entry* entry_of(link_id id);
  /// What the confirmed links say of the link with this token.
  std::optional<roster::vouched_link> vouch_for(std::uint64_t token) const;
  bool is_surplus(const link_path& path, const path_plan& plan, link_time now) const;

  std::map<link_path, entry> entries_;
  /// Stands in for the entries' own while the peer has no link groups.
  link_choice sole_choice_{0};
  hello peer_;
  std::uint64_t adopted_at_;
};

} // namespace rdsd
