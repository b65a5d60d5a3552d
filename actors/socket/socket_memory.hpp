#pragma once

#include "actors/node_context.hpp"
#include "actors/socket/client_line.hpp"
#include "api/channel/node/receive_writer.hpp"
#include "api/channel/node/send_reader.hpp"

namespace rdsd {

/// The part of a socket actor that charges the socket's memory to its user. The kernel says how
/// much the channel takes, so a client cannot understate it. No datagram passes through here.
///
/// It asks for a review of the user's sockets only when something has happened that gives one a
/// purpose, so a user at its limit lets the node sleep.
class socket_memory {
public:
  /// What any socket counts as, at the least.
  static constexpr std::uint64_t least_bytes = 32U << 10;

  /// `remind` should lead to a call of `measure`.
  socket_memory(node_context& node, user_claim claim, std::shared_ptr<const client_line> line,
                const channel::header& state, std::function<void()> remind);
  socket_memory(const socket_memory&) = delete;
  socket_memory& operator=(const socket_memory&) = delete;
  ~socket_memory() { charge(0); }

  const user_account& account() const { return *claim_.account(); }
  std::uint64_t bytes() const { return claim_.amount(); }
  /// As last measured.
  std::uint64_t channel_bytes() const { return channel_bytes_; }
  /// Whether the user is so near its limit that idle pages should be given back.
  bool is_pressed() const;
  /// Whether the client should be kept from taking more of the send area.
  bool is_spent() const { return account().has_spent(resource::memory); }
  void ask_for_review() const;

  /// Pages may have been touched, so a measurement is due soon.
  void note_activity() {
    if (!timer_.is_running())
      schedule();
  }
  /// The client says that it has taken more of the send area.
  bool has_grown() const { return state_.send.reach.load(channel::relaxed) != send_reach_; }
  /// Fails if the channel is larger than the library and the node can have made it, and its user is
  /// far past the limit.
  result<> measure(const channel::send_reader& sent);
  /// An earlier daemon may have filled the receive area.
  void note_inheritance();
  /// A process may still have the channel, so measuring goes on.
  void note_closing() { is_closed_ = true; }

  /// As a `receive_writer::chunk_gate`. What it grants is charged.
  channel::grant admit(channel::extent pages, bool has_unread, bool may_overrun);
  /// The receive area has given back all but `kept_bytes`.
  void note_trimming(std::uint32_t kept_bytes, bool has_unread);

private:
  void schedule();
  void charge(std::uint64_t amount);

  node_context& node_;
  user_claim claim_;
  user_claim overdraft_;
  user_claim overrun_;
  std::shared_ptr<const client_line> line_;
  const channel::header& state_;
  rt::timer timer_;
  std::uint64_t channel_bytes_ = 0;
  std::uint32_t send_reach_ = 0;
  /// The receive area holds no more than this much, and what lies before `receive_reach_`.
  std::uint64_t receive_kept_bytes_ = 0;
  /// The receive area is paid for up to here.
  std::uint32_t receive_reach_ = channel::free_area_bytes;
  bool is_measurable_ = true;
  bool is_closed_ = false;
};

} // namespace rdsd
