#pragma once

#include "api/channel/mapping.hpp"

#include <deque>
#include <map>

namespace rdsd::channel {

/// The node's end of the receiving direction, with the port's congestion.
class receive_writer {
public:
  explicit receive_writer(const mapping& memory);

  /// For a new daemon: carries on behind the first `tail` datagrams, which are in the channel even
  /// if they were never published.
  result<> take_over(std::uint32_t tail);

  /// Finds out how far the client has read. Fails if it claims the impossible.
  result<> refresh();

  /// Who sent the datagrams that are appended from now on.
  void set_origin(const origin& from) {
    if (from != origin_) {
      origin_ = from;
      origin_offset_ = 0;
    }
  }

  /// Fails, and congests the port, if the socket holds all that it may.
  bool append(byte_view payload) {
    const record_header record{static_cast<std::uint32_t>(payload.size()), record_kind::datagram};
    const std::uint32_t size = received_record_bytes(record);
    if (written_charge_ >= full_at_charge_ || origin_offset_ == 0 || size > room()) [[unlikely]]
      if (!make_room(size))
        return false;
    const auto distance = static_cast<std::uint16_t>((tail_.offset - origin_offset_) / word_bytes);
    area_.set_header(tail_.offset, {record.length, record.kind, {}, distance});
    if (!payload.empty())
      std::memcpy(area_.at(tail_.offset + word_bytes), payload.data(), payload.size());
    tail_ = {tail_.index + 1, tail_.offset + size};
    written_charge_ += charge_of(payload.size());
    if (tail_.offset - origin_offset_ > max_origin_distance_bytes) [[unlikely]]
      origin_offset_ = 0;
    return true;
  }

  /// How many datagrams were ever appended.
  std::uint32_t tail() const { return tail_.index; }
  /// Lets the client see what was appended. Returns whether there was anything.
  bool publish();

  /// Set above the receive buffer's size, and cleared by a `refresh` that finds less than half.
  bool is_congested() const { return congested_; }
  /// Whether a `refresh` would clear the congestion.
  bool has_drained() const { return congested_ && side_.head.charge() >= clears_at_charge(); }

  /// As of the last `refresh`.
  std::uint32_t unread_count() const { return tail_.index - read_index_; }
  std::uint64_t unread_bytes() const;
  /// How many datagrams of each sender are unread. It leaves out what a client has damaged.
  std::map<std::pair<ip_address, socket_id>, std::uint32_t> unread_by_sender() const;

private:
  /// What a record's header can express. A small datagram may follow a large one in its chunk.
  static constexpr std::uint32_t max_origin_distance_bytes = UINT16_MAX * word_bytes;

  struct chunk {
    extent pages;
    /// The index of the first datagram that is written to it.
    std::uint32_t first_index = 0;
  };

  /// What the newest chunk can still take, apart from its jump.
  std::uint32_t room() const { return chunk_end_ - word_bytes - tail_.offset; }
  std::uint64_t unread_charge() const { return written_charge_ - read_charge_; }
  std::uint64_t clears_at_charge() const;
  bool make_room(std::uint32_t size);
  void congest();

  header& state_;
  receive_side& side_;
  area area_;
  page_map pages_{};
  std::deque<chunk> chunks_;
  cursor tail_ = receive_start;
  std::uint32_t chunk_end_ = 0;
  std::uint32_t published_index_ = 0;
  std::uint32_t read_index_ = 0;
  std::uint64_t written_charge_ = 0;
  std::uint64_t read_charge_ = 0;
  std::uint64_t full_at_charge_ = 0;
  std::uint32_t buffer_bytes_ = default_buffer_bytes;
  origin origin_;
  /// Where `origin_` stands in the newest chunk, or 0.
  std::uint32_t origin_offset_ = 0;
  bool congested_ = false;
  /// How much was unread when the area ran out before the buffer did, while that congests the port.
  std::uint64_t area_ran_out_at_ = UINT64_MAX;
};

} // namespace rdsd::channel
