#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/kernel/header.hpp"
#include "transport/protocol/wire/packet.hpp"

#include <deque>

/// How Linux's RDS cuts messages for RDMA. Each send is a *frame*: the message's header again, and
/// the next fragment of its payload.
namespace rdsd::rdma {

inline constexpr std::size_t kernel_fragment_bytes = 4096;
inline constexpr std::size_t kernel_frame_bytes = kernel::header_bytes + kernel_fragment_bytes;

/// The Internet checksum of these bytes. It is 0 if they hold their own.
std::uint16_t header_checksum(std::span<const std::byte, kernel::header_bytes> header);

/// Turns packets of whole messages into frames. Each carries the highest ack of any packet so far.
class frame_cutter {
public:
  struct frame {
    std::size_t size = 0;
    /// The kernel wakes only for such a frame: a message's last, or a bare ack.
    bool is_solicited = false;
  };

  /// Control packets go first, but never into a message. Only a bare ack does that.
  void enqueue(packet content);
  /// Has a bare ack sent, which tells the kernel nothing new.
  void repeat_ack() { is_ack_due_ = true; }
  void return_borrowed();

  bool is_empty() const { return !is_ack_due_ && control_.is_empty() && data_.is_empty(); }
  std::size_t queued_bytes() const { return control_.bytes() + data_.bytes(); }
  /// Not if it is empty. A packet is destroyed once its last byte has been copied.
  frame cut(std::span<std::byte, kernel_frame_bytes> out);

private:
  /// Packets as one stream of bytes.
  class strand {
  public:
    void push(packet content);
    void take(std::span<std::byte> out);
    void return_borrowed();
    bool is_empty() const { return packets_.empty(); }
    std::size_t bytes() const { return bytes_; }

  private:
    std::deque<packet> packets_;
    std::size_t bytes_ = 0;
    /// How far the first packet has been taken: in all, in parts, and within the next part.
    std::size_t taken_ = 0;
    std::size_t part_ = 0;
    std::size_t offset_ = 0;
  };

  void write_header(kernel::header next, std::span<std::byte, kernel_frame_bytes> out) const;

  strand control_;
  strand data_;
  kernel::header message_;
  bool is_control_ = false;
  /// Of the payload of `message_`.
  std::size_t missing_ = 0;
  sequence ack_ = 0;
  bool is_ack_due_ = false;
};

/// Checks the frames that arrive, and joins them into a stream of headers and payloads.
class frame_joiner {
public:
  struct content {
    sequence ack = 0;
    /// The next bytes of the stream, which lie in the frame.
    byte_view stream;
  };

  /// Fails with EPROTO, and is then of no further use.
  result<content> take(byte_view frame);

private:
  kernel::header message_;
  std::size_t missing_ = 0;
};

} // namespace rdsd::rdma
