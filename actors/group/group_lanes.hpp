#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/self.hpp"
#include "transport/protocol/links/lane_agreement.hpp"
#include "transport/protocol/links/path_plan.hpp"
#include "transport/protocol/links/spreading.hpp"

namespace rdsd {

/// The part of a link group that knows its connections, and keeps each on one of its links.
class group_lanes {
public:
  /// What the group should do about its links.
  struct findings {
    std::vector<std::pair<link_id, failure>> broken;
    /// The peer is waiting for a proposal that we sent on these.
    std::vector<link_id> doubted;
  };

  group_lanes(rt::self<link_group_actor> self, node_context& node) : self_(self), node_(node) {}

  void on(transmit& message) {
    if (const auto found = lanes_.find(message.link); found != lanes_.end())
      rt::tell(found->second.handle, std::move(message));
  }
  void on(const tag_freed& message);
  void on(const link_demand& message);
  /// These return the link that the connection was on, which must be reset so that the peer opens
  /// the connection again; or 0.
  link_id on(enroll& message);
  link_id on(const withdraw& message);

  /// The peer's latest hello. Call it before its links are added.
  void meet(const hello& peer);
  void add_link(link_id id, link_actor handle, const link_path& path) {
    links_[id] = {std::move(handle), path};
  }
  void remove_link(link_id id);
  void take(link_id link, const lane_opening& opening);

  /// Answers the peer's openings, finds a link for each connection that has none, and moves those
  /// that have a better one. `links` are the confirmed ones.
  findings arrange(std::vector<spreading::candidate> links, const path_plan& plan);
  /// Ends the lanes of the connections whose addresses are no longer allowed; they get no more.
  /// Returns the links that they were on, which must be closed so that the peer's lanes end too.
  std::set<link_id> bar_forbidden();
  /// For when there is no link. `unreachable` once dialing has failed as well.
  void tell_of_loss(bool unreachable);

  /// 0 if the lane has ended.
  link_id link_of(link_id lane) const;
  std::size_t connections_on(link_id link) const;
  /// The addresses of the connections that need a link, and of all.
  std::vector<address_pair> needy() const;
  std::set<ip_address> remote_addresses() const;
  /// Where the connections that have a link and a mark should be.
  std::set<link_path> marked_paths(const path_plan& plan) const;
  /// The end that leads wins when both propose, and alone moves connections that need not move.
  bool leads() const { return node_.incarnation < peer_incarnation_; }

private:
  struct member {
    connection_actor connection;
    std::uint64_t enrolment = 0;
    bool wants_link = false;
    lane_agreement agreement;
    /// Both are 0 while it has no lane.
    link_id lane{};
    link_id link{};
    connection_tag tag{};
    /// The peer's side of the lane has been opened.
    bool is_attached = false;
    /// Its link has just been lost.
    bool is_displaced = false;
  };

  struct held_opening {
    lane_opening opening;
    bool is_asked_for = false;
  };

  struct known_link {
    link_actor handle;
    link_path path;
    tag_pool tags;
    /// They wait for the link to be confirmed, or for their connection to start.
    std::map<connection_tag, held_opening> openings;
  };

  struct lane {
    link_id link{};
    link_actor handle;
  };

  bool is_allowed(const connection_key& key) const {
    return bool{node_.settings.admission.check(key.remote)};
  }
  /// Returns false if the opening must wait.
  bool settle(link_id link, held_opening& held);
  /// Returns whether the opening is the peer's side of the member's lane from now on.
  bool accept(link_id link, const lane_opening& opening, member& each);
  bool begin_lane(member& each, link_id link, bool answers);
  void end_lane(member& each);
  link_id dismiss(const connection_key& key);

  rt::self<link_group_actor> self_;
  node_context& node_;
  std::map<connection_key, member> members_;
  std::map<link_id, known_link> links_;
  std::map<link_id, lane> lanes_;
  std::uint64_t peer_incarnation_ = 0;
  bool uses_tickets_ = false;
  bool peer_has_partitions_ = false;
  findings findings_;
};

} // namespace rdsd
