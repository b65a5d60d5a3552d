#pragma once

#include "transport/protocol/links/link_path.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <deque>
#include <optional>

namespace rdsd::kernel {

/// How far one link has carried a connection's numbers, and when to ask for proof of that.
///
/// On TCP a kernel acknowledges nothing. A *proof* is a ping behind the data: its pong shows that
/// the kernel has parsed the stream up to there. Pongs say nothing but their port, and outlive
/// links, so each proof is asked from another port.
class outlet {
public:
  /// As for an ack of the native dialect: unless a sender is waiting, or it frees much.
  static constexpr std::chrono::milliseconds delay{1};
  static constexpr std::size_t prompt_bytes = 32U << 10;
  /// Linux drops a pong if it is short of memory.
  static constexpr std::chrono::seconds ask_again_after{1};
  static constexpr std::size_t max_proofs = 64;

  outlet() = default;
  /// Numbers up to `resend_through` were given before this link had the connection.
  explicit outlet(sequence resend_through) : resend_through_(resend_through) {}

  sequence resend_through() const { return resend_through_; }
  void note_settled(sequence number) { settled_ = number; }
  void note_written(sequence number, std::size_t bytes, link_time now);

  /// The last number that the link has dealt with.
  sequence position() const { return std::max(written_, settled_); }
  /// Until then nothing but retransmissions may take a number. The kernel would expect the one
  /// after that next, and so drop or repeat the rest.
  bool has_caught_up() const { return position() >= resend_through_; }
  bool is_all_proven() const { return written_ <= settled_; }

  /// When a proof should be asked for next, if ever.
  std::optional<link_time> proof_due(bool hurry) const;
  void note_proof_asked(std::uint16_t port, link_time now);
  /// The number that a pong to `port` proves, if it answers a proof.
  std::optional<sequence> on_pong(std::uint16_t port);

private:
  struct proof {
    std::uint16_t port = 0;
    sequence position = 0;
  };

  sequence resend_through_ = 0;
  sequence written_ = 0;
  sequence settled_ = 0;
  sequence asked_through_ = 0;
  std::size_t unasked_bytes_ = 0;
  link_time unasked_since_;
  link_time asked_at_;
  std::deque<proof> proofs_;
};

} // namespace rdsd::kernel
