#pragma once

#include "actors/client_line.hpp"
#include "actors/node_context.hpp"
#include "api/channel/layout.hpp"

namespace rdsd {

/// The part of a socket actor that charges the socket's memory to its user. The kernel says how
/// much the channel takes, so a client cannot understate it. No datagram passes through here.
class socket_memory {
public:
  /// What any socket counts as, at the least.
  static constexpr std::uint64_t least_bytes = 32U << 10;

  /// `remind` should lead to a call of `measure`.
  socket_memory(node_context& node, user_claim claim, std::shared_ptr<const client_line> line,
                const channel::header& state, std::function<void()> remind);

  user_id user() const { return claim_.account()->user(); }
  std::uint64_t bytes() const { return claim_.amount(); }

  /// Pages may have been touched, so a measurement is due soon.
  void note_activity() {
    if (!timer_.is_running())
      schedule();
  }
  /// The client says that it has taken more of the send area.
  bool has_grown() const { return state_.send.reach.load(channel::relaxed) != send_reach_; }
  /// Fails if the socket goes on growing after it was held back, and its user is far past the
  /// limit. No client that uses the library does that.
  result<> measure(std::uint32_t flow_slots);
  /// Whether the client should now be kept from taking more of the send area.
  bool holds_back();
  /// A process may still have the channel, so measuring goes on.
  void note_closing() { is_closed_ = true; }

  /// Whether the receive area may have a chunk at `pages`, which is charged if so.
  bool admits(channel::extent pages, bool has_unread);
  /// The receive area has given back all that it did not need.
  void note_trimming(bool has_unread);

private:
  void schedule();
  void ask_for_review() const;

  node_context& node_;
  user_claim claim_;
  user_claim overdraft_;
  std::shared_ptr<const client_line> line_;
  const channel::header& state_;
  rt::timer timer_;
  /// What the socket counted as when it was held back, plus what it was granted since.
  std::optional<std::uint64_t> allowed_bytes_;
  std::uint32_t send_reach_ = 0;
  /// The receive area is paid for up to here.
  std::uint32_t receive_reach_ = channel::free_area_bytes;
  bool is_measurable_ = true;
  bool is_closed_ = false;
};

} // namespace rdsd
