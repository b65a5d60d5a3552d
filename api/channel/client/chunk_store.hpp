#pragma once

#include "api/channel/mapping.hpp"

#include <optional>

namespace rdsd::channel {

/// A sent datagram's record, as the client finds it again.
struct sent_record {
  outcome ending = outcome::acknowledged;
  std::uint64_t cookie = 0;
  cursor after;
};

/// Room for a record that is not written yet.
struct claimed_space {
  extent room;
  std::uint32_t payload = 0;
  /// `room` is free pages that will be a chunk. Otherwise it is in the flow's newest.
  bool is_new_chunk = false;
};

/// A client's use of the send area: a chain of chunks per flow, given back from the front as
/// outcomes come in. Hold the send lock.
class chunk_store {
public:
  explicit chunk_store(const mapping& memory)
      : state_(memory.state()), side_(state_.send), area_(memory.send_area()) {}

  /// Where a record of `size` bytes goes behind the flow's tail, or 0 if the area is full.
  /// The caller must go on to commit it.
  std::uint32_t reserve(flow_slot& flow, std::uint32_t size) {
    const auto offset = flow.tail.place.load(relaxed).offset;
    if (flow.free_from == 0 && fits(flow, offset + size)) [[likely]]
      return offset;
    return reserve_elsewhere(flow, size);
  }

  /// Room for a payload of `size` bytes, page-aligned if it is a page or more. It changes nothing:
  /// the caller pins the room and then calls `set_aside`.
  std::optional<claimed_space> find_space(flow_slot& flow, std::uint32_t size);
  static void set_aside(flow_slot& flow, const claimed_space& space);
  static void give_back(flow_slot& flow, const claimed_space& space);
  /// Leads the flow on to `record`, which is in `space`; the caller must go on to commit it. Fails
  /// if the flow has left that chunk meanwhile.
  bool join(flow_slot& flow, const claimed_space& space, extent record);

  /// Moves the flow's harvest on as far as the node has resolved it, and frees what is behind.
  /// With events on it stops at a failed datagram, which stays until an event has told of it.
  harvest reap(flow_slot& flow);
  void reap_all();
  static void commit(flow_slot& flow, const harvest& next);
  sent_record record_at(cursor place) const;

  /// Comes first under each hold of the lock. See `wipe_flag`.
  void heed_wipe() {
    if (side_.wipe.load() != 0) [[unlikely]]
      answer_wipe();
  }
  void repair();

private:
  /// At the start of each chunk.
  struct chunk_header {
    std::uint32_t size;
    std::uint32_t next;
  };

  /// Whether the newest chunk can take a record that ends at `end`, and a jump behind it.
  static bool fits(const flow_slot& flow, std::uint32_t end) {
    return flow.oldest_chunk != 0 && end + word_bytes <= flow.newest_chunk.end();
  }
  std::uint32_t reserve_elsewhere(flow_slot& flow, std::uint32_t size);
  /// Free pages for a chunk whose first record ends `end` bytes into it.
  std::optional<extent> find_chunk(const flow_slot& flow, std::uint32_t end);
  void add_chunk(flow_slot& flow, extent pages, std::uint32_t first_record);
  void answer_wipe();
  void free_before(flow_slot& flow, cursor place);
  chunk_header& chunk(std::uint32_t offset) const {
    return *reinterpret_cast<chunk_header*>(area_.at(offset));
  }
  extent extent_of(std::uint32_t offset) const { return {offset, chunk(offset).size}; }

  header& state_;
  send_side& side_;
  area area_;
};

} // namespace rdsd::channel
