#pragma once

#include "integration/bench/board.hpp"

#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

/// A message starts and ends with its tag: its number times 256, plus twice its sender's index,
/// plus 1 if it is that sender's last to this receiver. A sender serves its receivers in turn.
namespace rdsd::bench {

using tag = std::uint64_t;

inline constexpr tag last_mark = 1;
inline constexpr tag tag_step = 256;

/// Numbers one sender's messages.
class outbox {
public:
  explicit outbox(std::size_t sender) : next_(2 * sender) {}

  void stamp(std::span<std::byte> message) {
    const tag now = next_;
    next_ = now + tag_step;
    std::memcpy(message.data(), &now, sizeof now);
    std::memcpy(message.data() + message.size() - sizeof now, &now, sizeof now);
  }

  /// Stamps each of the messages that lie end to end in `block`.
  void stamp_all(std::span<std::byte> block, std::size_t message_bytes) {
    outbox in_registers = *this;
    for (std::size_t at = 0; at < block.size(); at += message_bytes)
      in_registers.stamp(block.subspan(at, message_bytes));
    *this = in_registers;
  }

  /// Every later message is the last for its receiver.
  void close() { next_ |= last_mark; }
  std::uint64_t count() const { return next_ / tag_step; }

private:
  tag next_;
};

/// Checks all that one receiver gets, and throws at the first message that is wrong.
class inbox {
public:
  inbox(const workload& work, std::size_t receiver)
      : message_bytes_(work.message_bytes), stride_(work.receivers * tag_step),
        open_senders_(work.senders) {
    expected_.fill(none);
    for (std::size_t sender = 0; sender < work.senders; ++sender)
      expected_.at(sender) = (receiver * tag_step) + (2 * sender);
  }

  /// `size` is the length that it was sent with. Only if that is right is `message` read.
  void check(const void* message, std::size_t size) {
    if (size != message_bytes_) [[unlikely]]
      reject("has the wrong size");
    tag first = 0;
    tag second = 0;
    std::memcpy(&first, message, sizeof first);
    std::memcpy(&second, static_cast<const std::byte*>(message) + size - sizeof second,
                sizeof second);
    tag& expected = expected_[first % tag_step / 2];
    if (first != second || (first & ~last_mark) != expected) [[unlikely]]
      reject("is damaged, or follows a loss, a repeat or a change of order");
    expected += stride_;
    ++count_;
    if ((first & last_mark) != 0) [[unlikely]] {
      expected = none;
      --open_senders_;
    }
  }

  bool expects_more() const { return open_senders_ > 0; }
  std::uint64_t count() const { return count_; }

private:
  /// No tag equals this without its mark.
  static constexpr tag none = last_mark;

  [[noreturn, gnu::noinline]] void reject(const char* fault) const {
    throw std::runtime_error{"message " + std::to_string(count_) + ' ' + fault};
  }

  std::size_t message_bytes_;
  tag stride_;
  std::size_t open_senders_;
  std::uint64_t count_ = 0;
  std::array<tag, tag_step / 2> expected_{};
};

} // namespace rdsd::bench
