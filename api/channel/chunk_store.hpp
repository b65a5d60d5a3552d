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

/// A client's use of the send area: a chain of chunks per flow, given back from the front as
/// outcomes come in. Hold the send lock.
class chunk_store {
public:
  explicit chunk_store(const mapping& memory)
      : state_(memory.state()), side_(state_.send), area_(memory.send_area()) {}

  /// Where a record of `size` bytes goes behind the flow's tail, or 0 if the area is full.
  /// Nothing is kept unless the caller goes on to commit it.
  std::uint32_t reserve(flow_slot& flow, std::uint32_t size) {
    const auto offset = flow.tail.place.load(relaxed).offset;
    if (flow.oldest_chunk != 0 && offset + size + word_bytes <= flow.newest_chunk.end()) [[likely]]
      return offset;
    return extend(flow, size);
  }

  /// Moves the flow's harvest on as far as the node has resolved it, and frees what is behind.
  /// With events on it stops at a failed datagram, which stays until an event has told of it.
  harvest reap(flow_slot& flow);
  void reap_all();
  static void commit(flow_slot& flow, const harvest& next);
  sent_record record_at(cursor place) const;

  void repair();

private:
  /// At the start of each chunk.
  struct chunk_header {
    std::uint32_t size;
    std::uint32_t next;
  };

  std::uint32_t extend(flow_slot& flow, std::uint32_t size);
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
