#pragma once

#include "api/base/copy.hpp"
#include "api/channel/compatible_rules.hpp"
#include "api/channel/mapping.hpp"

#include <deque>
#include <functional>
#include <map>
#include <vector>

namespace rdsd::channel {

/// The answer to a wish for a chunk of the receive area. All but the first congest the port.
enum class grant : std::uint8_t { given, given_as_overrun, refused };

/// The node's end of the receiving direction, with the port's congestion.
class receive_writer {
public:
  static constexpr std::uint32_t max_overrun_bytes = 32U << 20;

  /// Is asked before a chunk is begun at these pages.
  using chunk_gate = std::function<grant(extent pages, bool has_unread, bool may_overrun)>;

  explicit receive_writer(const mapping& memory, chunk_gate admits = {});

  /// For a new daemon: carries on behind the first `tail` datagrams, which are in the channel even
  /// if they were never published.
  result<> take_over(std::uint32_t tail);

  /// Finds out how far the client has read. Fails if it claims the impossible.
  result<> refresh();
  /// Until the next `refresh`, a congested port takes far more than usual.
  void allow_overrun() {
    full_at_charge_ = read_charge_ + buffer_bytes_ + max_overrun_bytes;
    may_overrun_ = true;
  }

  /// Who sent the datagrams that are appended from now on.
  void set_origin(const origin& from) {
    if (from != origin_) {
      origin_ = from;
      origin_offset_ = 0;
    }
  }

  /// Appends `count` payloads, which `next` gives in turn, and returns how many. It stops short,
  /// and congests the port, once the socket holds all that it may.
  template <class Next>
  std::uint32_t append(std::uint32_t count, Next next) {
    std::uint32_t done = 0;
    for (byte_view payload = count == 0 ? byte_view{} : next(); done < count;) {
      const auto bytes_of = [](byte_view each) {
        return word_bytes + whole_words(static_cast<std::uint32_t>(each.size()));
      };
      if (!has_room(bytes_of(payload)) && !make_room(bytes_of(payload)))
        break;
      // For all that the compiler knows, each byte that is written could change a member.
      const auto [received, origin_at, full_at] =
          std::tuple{area_, origin_offset_, full_at_charge_};
      const auto end = std::min(chunk_end_ - word_bytes, origin_at + max_origin_distance_bytes);
      auto [offset, charge, before] = std::tuple{tail_.offset, written_charge_, done};
      do {
        const auto distance = static_cast<std::uint16_t>((offset - origin_at) / word_bytes);
        prefetch_for_writing(received.at(offset) + look_ahead_bytes);
        received.set_header(
            offset,
            {static_cast<std::uint32_t>(payload.size()), record_kind::datagram, {}, distance});
        copy_payload(received.at(offset + word_bytes), payload);
        offset += bytes_of(payload);
        charge += charge_of(payload.size());
        if (++done == count)
          break;
        payload = next();
      } while (charge < full_at && offset + bytes_of(payload) <= end);
      tail_ = {tail_.index + (done - before), offset};
      written_charge_ = charge;
      if (offset - origin_at > max_origin_distance_bytes)
        origin_offset_ = 0;
    }
    return done;
  }

  bool append(byte_view payload) {
    return append(1, [payload] { return payload; }) == 1;
  }

  /// How many datagrams were ever appended.
  std::uint32_t tail() const { return tail_.index; }
  /// Lets the client see what was appended. Returns whether there was anything.
  bool publish();

  /// Set above the receive buffer's size, and cleared by a `refresh` that finds less than half.
  bool is_congested() const { return congested_; }
  /// Whether a `refresh` would clear the congestion.
  bool has_drained() const {
    if (!congested_ || is_stalled_)
      return false;
    const auto index = side_.head.place.load().index;
    return clears_with(side_.head.charges[index % 2].load(relaxed), index);
  }
  /// Whether borrowed datagrams or the gate have left no room, and reading will make none. Nobody
  /// says when that changes, so the port stays congested until `try_again`.
  bool is_stalled() const { return is_stalled_; }
  void try_again() { is_stalled_ = false; }

  /// After a `refresh`: gives the pages that hold nothing unread or borrowed back to the system.
  /// Returns how much is left, unless nothing can have changed since the last time.
  std::optional<std::uint32_t> trim();
  /// Whether the client should ring once it has read all that it has now. A congested port has it
  /// ring earlier anyway. A `refresh` follows, since it may have done so already.
  void ring_when_read(bool wanted) {
    if (!congested_)
      side_.wake_at_charge = wanted && unread_count() != 0 ? written_charge_ : 0;
  }

  /// As of the last `refresh`.
  std::uint32_t unread_count() const { return tail_.index - read_index_; }
  std::uint64_t unread_bytes() const;
  /// How many datagrams of each sender are unread. It leaves out what a client has damaged.
  std::map<std::pair<ip_address, socket_id>, std::uint32_t> unread_by_sender() const;

  struct unread_datagram {
    endpoint from;
    std::uint32_t index = 0;
    std::uint32_t bytes = 0;
  };
  /// The oldest, with the same gaps.
  std::vector<unread_datagram> list_unread(std::uint32_t most) const;

private:
  /// What a record's header can express. A small datagram may follow a large one in its chunk.
  static constexpr std::uint32_t max_origin_distance_bytes = UINT16_MAX * word_bytes;

  /// The client's core had these lines last.
  static constexpr std::size_t look_ahead_bytes = 1024;

  struct chunk {
    extent pages;
    /// The index of the first datagram that is written to it.
    std::uint32_t first_index = 0;
  };

  /// What the newest chunk can still take, apart from its jump.
  std::uint32_t room() const { return chunk_end_ - word_bytes - tail_.offset; }
  std::uint64_t unread_charge() const { return written_charge_ - read_charge_; }
  bool is_over_limit() const;
  std::uint64_t clears_at_charge() const;
  bool clears_with(std::uint64_t read_charge, std::uint32_t read_index) const {
    return has_read_enough(compatible_, read_charge, tail_.index - read_index, clears_at_charge());
  }
  bool has_room(std::uint32_t size) const {
    return written_charge_ < full_at_charge_ && origin_offset_ != 0 && size <= room();
  }
  bool make_room(std::uint32_t size);
  std::optional<extent> find_room(std::uint32_t size);
  void congest();

  header& state_;
  receive_side& side_;
  area area_;
  chunk_gate admits_;
  /// Made from `chunks_` when it is first needed, since an idle socket would spend most on it.
  std::unique_ptr<page_map> pages_;
  std::deque<chunk> chunks_;
  cursor tail_ = receive_start;
  std::uint32_t chunk_end_ = 0;
  std::uint32_t published_index_ = 0;
  std::uint32_t read_index_ = 0;
  /// What `read_index_` was at the last `trim`, unless that left something for the next.
  std::optional<std::uint32_t> trimmed_at_ = 0;
  std::uint64_t written_charge_ = 0;
  std::uint64_t read_charge_ = 0;
  std::uint64_t full_at_charge_ = 0;
  std::uint32_t buffer_bytes_ = default_buffer_bytes;
  origin origin_;
  /// Where `origin_` stands in the newest chunk, or 0.
  std::uint32_t origin_offset_ = 0;
  bool compatible_ = false;
  bool congested_ = false;
  bool is_stalled_ = false;
  bool may_overrun_ = false;
  /// How much was unread when the area ran out before the buffer did, while that congests the port.
  std::uint64_t area_ran_out_at_ = UINT64_MAX;
};

} // namespace rdsd::channel
