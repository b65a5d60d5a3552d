#pragma once

#include "transport/protocol/wire/link_frames.hpp"

#include <map>
#include <set>

namespace rdsd {

/// Which paths to a peer should have links, going by both nodes' rails and operators.
class path_plan {
public:
  /// `transports` are those that this node can dial, in the order in which it should.
  path_plan(std::vector<transport_kind> transports, std::vector<subnet> allowed)
      : transports_(std::move(transports)), policy_{std::move(allowed)} {}

  /// Pairs that have had links stay remembered.
  void set_allowed(std::vector<subnet> allowed);
  void set_ours(std::vector<rail> rails);
  /// For a peer that is new, or has restarted. `is_local` if it was reached over loopback.
  void meet(bool has_rdma, bool is_local);
  void set_theirs(const roster& told);
  /// We have dialed these and were answered, so they stay wanted even if they are not on a subnet.
  void remember(const address_pair& ends);
  void forget(const address_pair& ends) { remembered_.erase(ends); }
  /// False if too many paths have a mode already. Marked links have the mode of their plain one.
  bool set_mode(const link_path& path, link_mode mode);
  bool has_mode(const link_path& path) const { return own_modes_.contains(path.plain()); }
  void set_modes(address_modes modes) { address_modes_ = std::move(modes); }
  link_mode mode_at(const ip_address& address) const;

  void set_marks(std::vector<class_mark> ours) { our_marks_ = std::move(ours); }
  const std::vector<class_mark>& our_marks() const { return our_marks_; }
  /// The mark of a class, on which both nodes agree: the one that either gives it, or the lower.
  std::uint8_t mark_of(std::uint8_t tos) const;
  bool has_mark(std::uint8_t dscp) const;

  const std::vector<rail>& ours() const { return ours_; }
  const std::vector<rail>& theirs() const { return theirs_; }
  /// What the peer cannot tell from our rails, of the planned paths and of `others`.
  std::vector<roster::restriction> restrictions(std::vector<link_path> others) const;
  /// What our operator has said of the path or its ends, and what either one has.
  link_mode own_mode(const link_path& path) const;
  link_mode mode(const link_path& path) const;

  /// Why there can be no link on the path, or empty. These are our own reasons, and then all.
  std::string_view own_obstacle(const link_path& path) const;
  std::string_view obstacle(const link_path& path) const;

  /// The paths that should have links but for obstacles. Some have none because of these.
  std::vector<link_path> planned() const;
  /// The pair on each transport that it is known or likely to have at our end.
  std::vector<link_path> paths_between(const address_pair& ends) const;
  bool is_chosen(const address_pair& ends) const;
  bool has_several_pairs() const { return match_.chosen.size() > 1; }
  /// Worth trying once nothing else works.
  const std::vector<address_pair>& spare() const { return match_.spare; }
  const std::set<ip_address>& dialable() const { return match_.dialable; }

private:
  void rematch(const std::vector<rail>& before, const std::vector<rail>& after);

  std::vector<transport_kind> transports_;
  dial_policy policy_;
  std::vector<rail> ours_;
  /// Addresses that were rails of ours, the latest to go first.
  std::vector<ip_address> removed_;
  std::vector<rail> theirs_;
  bool peer_has_rdma_ = true;
  rail_match match_;
  std::set<address_pair> remembered_;
  std::map<link_path, link_mode> own_modes_;
  address_modes address_modes_;
  std::vector<roster::restriction> their_modes_;
  std::vector<class_mark> our_marks_;
  std::vector<class_mark> their_marks_;
};

} // namespace rdsd
