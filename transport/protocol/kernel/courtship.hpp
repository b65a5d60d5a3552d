#pragma once

#include "transport/protocol/links/link_path.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <map>
#include <optional>
#include <set>

namespace rdsd::kernel {

/// Over TCP, Linux keeps only a link that the lower address has dialed.
inline bool we_call(const address_pair& ends) {
  return ends.local.bytes < ends.remote.bytes;
}

/// What a link group dials for the sake of a peer that may be a kernel. Native dials come first and
/// set the pace. On TCP they serve for both dialects: a kernel at the higher address takes the
/// link, and one at the lower takes it for a knock, resets it and calls back.
class courtship {
public:
  /// A kernel that has knocked resets our calls until it has finished closing the knock.
  static constexpr std::chrono::seconds call_back_for{3};
  /// How long resets may be a kernel's way of answering.
  static constexpr std::chrono::seconds resets_are_normal_for{1};
  /// Over RDMA a kernel declines us while it dials or closes, and waits up to 1 s between dials.
  static constexpr std::chrono::seconds crossings_are_normal_for{3};
  /// A host may have the kernel's module loaded while its rdsd restarts. The module would take the
  /// datagrams, and drop them.
  static constexpr std::chrono::seconds native_peer_is_awaited_for{60};

  void note_demand(const connection_key& key, bool wanted, bool was_native, link_time now);
  void note_knock(const address_pair& ends, link_time now);
  void note_link(const connection_key& key, transport_kind transport);
  void note_native_link();
  /// `code` is 0 if the link was taken, and else an errno value.
  void note_native_dial(const link_path& path, int code, link_time now);

  /// Whom to dial over RDMA in the kernel's dialect now. `on_tcp` have a link that is second best.
  /// Call `began` for each that is dialed.
  std::set<connection_key> take_due(const std::set<connection_key>& on_tcp, bool has_tcp,
                                    link_time now);
  void began(const connection_key& key, link_id attempt) { attempts_[key] = attempt; }
  /// Returns whether it was such an attempt. EALREADY means that it may have crossed the kernel's.
  bool ended(link_id attempt, int code, link_time now);

  /// The connections that have lacked a link since `time` or longer.
  std::vector<connection_key> needy_since(link_time time) const;

  /// Those that have knocked and not been reached yet, and those of them whose time is up.
  std::vector<address_pair> callers() const;
  std::vector<address_pair> take_unanswered(link_time now);
  std::optional<link_time> deadline() const;
  bool is_trying(link_time now) const;

private:
  /// From when each may be dialed.
  std::map<connection_key, link_time> needy_;
  std::map<address_pair, link_time> knocks_;
  /// Where nobody listens at the native RDMA port.
  std::set<address_pair> refused_;
  std::map<connection_key, link_id> attempts_;
  std::optional<link_time> first_reset_;
  std::optional<link_time> first_crossing_;
  /// Until then an rdsd that has only TCP may yet answer.
  bool has_tried_tcp_ = false;
  bool knows_native_ = false;
};

} // namespace rdsd::kernel
