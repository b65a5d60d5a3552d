#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <atomic>
#include <bit>
#include <cstdint>

/// What lies in a channel's two areas: streams of 8-byte-aligned records, in chunks that are joined
/// by jumps. Every chunk keeps room for its jump, and a jump never leads to another. In the send
/// area a jump may also stay within its chunk, to reach a record that was claimed.
namespace rdsd::channel {

enum class record_kind : std::uint8_t {
  datagram = 1,
  /// The stream goes on at the offset in `length`.
  jump = 3,
  /// Receive area only. An `origin` follows.
  origin = 4,
};

/// The first two each put a word between a sent datagram's header and its payload, in this order.
enum send_flag : std::uint16_t { has_cookie = 1, has_deadline = 2, stops_flow = 4 };

struct record_header {
  std::uint32_t length = 0;
  record_kind kind{};
  /// Send area: the node writes it if the datagram failed.
  outcome ending = outcome::acknowledged;
  /// Send area: `send_flag` bits. Receive area: how many words before this header the datagram's
  /// `origin` begins.
  std::uint16_t detail = 0;
};

inline constexpr std::uint32_t word_bytes = 8;
static_assert(sizeof(record_header) == word_bytes);

/// When datagrams were put into a channel. Zeroes unless the socket asked for it.
struct arrival_time {
  /// By the wall clock.
  std::int64_t queued_ns = 0;
  /// How long the node had had them by then.
  std::int64_t handling_ns = 0;

  friend bool operator==(const arrival_time&, const arrival_time&) = default;
};

/// Who sent the datagrams that refer to it.
struct origin {
  socket_id sender{};
  ip_address address;
  std::uint32_t port = 0;
  arrival_time time;

  friend bool operator==(const origin&, const origin&) = default;
};
static_assert(sizeof(origin) == 48);

constexpr std::uint32_t whole_words(std::uint32_t bytes) {
  return (bytes + word_bytes - 1) / word_bytes * word_bytes;
}

constexpr record_header sent_header(std::uint32_t size, std::uint64_t cookie,
                                    const send_terms& terms) {
  const auto flags = (cookie != 0 ? has_cookie : 0) |
                     (terms.deadline != send_terms{}.deadline ? has_deadline : 0) |
                     (terms.stops_flow ? stops_flow : 0);
  return {size, record_kind::datagram, {}, static_cast<std::uint16_t>(flags)};
}

/// From a sent datagram's header to its payload.
constexpr std::uint32_t payload_distance(record_header sent) {
  return word_bytes * (1 + (sent.detail & 1U) + (sent.detail >> 1 & 1U));
}

constexpr std::uint32_t sent_record_bytes(record_header sent) {
  return payload_distance(sent) + whole_words(sent.length);
}

constexpr std::uint32_t received_record_bytes(record_header received) {
  return word_bytes + whole_words(received.length);
}

/// What datagrams count against a buffer limit. Empty ones must count for something.
constexpr std::uint64_t charge_of(std::uint64_t payload_bytes, std::uint64_t count = 1) {
  return payload_bytes + count * word_bytes;
}

/// How far ahead a client asks for cache lines, which the node's core has had last.
inline constexpr std::uint32_t prefetch_bytes = 512;

/// A send or receive area. Callers check offsets that they do not trust.
class area {
public:
  explicit area(std::byte* base) : base_(base) {}

  std::byte* at(std::uint32_t offset) const { return base_ + offset; }

  /// One load, so that what the caller checks is what it goes on to use.
  record_header header(std::uint32_t offset) const {
    return std::bit_cast<record_header>(word(offset).load(std::memory_order_relaxed));
  }
  void set_header(std::uint32_t offset, record_header value) const {
    word(offset).store(std::bit_cast<std::uint64_t>(value), std::memory_order_relaxed);
  }

private:
  std::atomic_ref<std::uint64_t> word(std::uint32_t offset) const {
    return std::atomic_ref{*reinterpret_cast<std::uint64_t*>(at(offset))};
  }

  std::byte* base_;
};

} // namespace rdsd::channel
