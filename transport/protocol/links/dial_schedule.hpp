#pragma once

#include "transport/protocol/links/backoff.hpp"
#include "transport/protocol/links/link_path.hpp"

#include <map>
#include <optional>
#include <vector>

namespace rdsd {

/// When each path to a peer is dialed.
class dial_schedule {
public:
  /// A link that lasted this long is redialed at once when it breaks.
  static constexpr std::chrono::milliseconds steady_after{100};
  /// An unproven path that has failed for this long is dialed ever more slowly.
  static constexpr std::chrono::seconds hopeless_after{60};

  /// A path that should have a link and has none.
  struct wish {
    link_path path;
    /// It is one of many that take turns, and they share one backoff.
    bool roving = false;
    /// How long to hold back when it is first wished for.
    link_time::duration patience{};
    /// It has never had a link, and the peer is reached without it.
    bool unproven = false;
  };

  enum class ending : std::uint8_t {
    /// The peer answered, whether or not the link was kept.
    answered,
    /// It was reachable, and has most likely dialed at the same moment.
    hung_up,
    failed,
    /// It failed for a reason that will not go away soon.
    refused,
  };

  /// Replaces all wishes, and returns those to dial now. Call `began` for each.
  std::vector<wish> take_due(const std::vector<wish>& wishes, link_time now);
  void began(const wish& dialed, link_id attempt, link_time now);
  /// The path of an attempt that is under way.
  std::optional<link_path> path_of(link_id attempt) const;
  /// Returns whether it counts as a failure.
  bool ended(link_id attempt, ending how, link_time now, std::uint64_t random);
  /// The link on `path` broke after it had `lasted`. `at_fault` if the peer broke the protocol.
  void lost(const link_path& path, link_time::duration lasted, bool at_fault, link_time now,
            std::uint64_t random);
  /// Something has changed for the better on this path: forget attempts and failures.
  void start_afresh(const link_path& path);
  /// The same, but an attempt that is under way goes on.
  void hasten(const link_path& path);
  /// The peer's last link has gone, so no path may be left waiting out a slow backoff.
  void end_slow_waits();

  /// When the next wish falls due.
  std::optional<link_time> deadline() const;
  bool is_dialing() const;
  bool has_attempts(transport_kind transport) const;
  /// Whether the last attempt failed for every wish.
  bool has_failed_everywhere() const;
  /// Rises with each roving attempt that fails.
  std::size_t turn() const { return turn_; }

private:
  struct slot {
    link_path path;
    link_id attempt{};
    link_time began;
    link_time due;
    bool wished = false;
    bool has_failed = false;
    bool has_hung_up = false;
    /// When it was first dialed as unproven, for as long as it is.
    std::optional<link_time> unproven_since;
    bool waits_slowly = false;
    backoff redial{std::chrono::milliseconds{2}, std::chrono::seconds{1}};
    /// For a peer that answers, but whose links do not last.
    backoff flapping{std::chrono::milliseconds{2}, std::chrono::milliseconds{32}};
    backoff slow{std::chrono::milliseconds{100}, std::chrono::seconds{60}};
  };

  static link_path key_of(const wish& each) {
    return each.roving ? link_path{.transport = each.path.transport} : each.path;
  }
  bool is_dialing(const link_path& path) const;

  std::map<link_path, slot> slots_;
  std::size_t turn_ = 0;
};

} // namespace rdsd
