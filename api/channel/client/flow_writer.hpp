#pragma once

#include "api/base/copy.hpp"
#include "api/channel/client/chunk_store.hpp"
#include "api/channel/compatible_rules.hpp"

#include <sys/uio.h>

#include <span>

namespace rdsd::channel {

/// A datagram, apart from where it goes.
struct contents {
  std::span<const iovec> parts;
  /// The sum of the parts, at most `max_datagram_bytes`.
  std::uint32_t size = 0;
  std::uint64_t cookie = 0;
  send_terms terms;
};

enum class admission : std::uint8_t {
  accepted,
  congested,
  /// No room until more outcomes are in.
  full,
  /// No room, and no outcome is due that would make any: unread events and claims hold it all.
  clogged,
  /// The same, but it may be the user's limit of memory that leaves no room.
  held_back,
  /// An earlier failure has stopped the flow.
  stopped,
  /// Too much is claimed already.
  overclaimed,
};

/// Puts datagrams behind a flow's tail. Hold the send lock. Every datagram passes through here, so
/// it is all inline.
class flow_writer {
public:
  flow_writer(header& state, area sent, std::uint32_t slot)
      : state_(state), flow_(state.send.slots[slot]), area_(sent), slot_(slot) {}

  [[gnu::always_inline]] admission judge(bool compatible) const {
    if (flow_.stopped.load() != 0) [[unlikely]]
      return admission::stopped;
    if (flow_.congested.load() != 0) [[unlikely]]
      return admission::congested;
    const bool fits =
        compatible ? has_compatible_room(state_)
                   : has_room(flow_.backlog(), state_.send.backlog(), state_.send_buffer_bytes());
    return fits ? admission::accepted : admission::full;
  }

  /// Fails if the area is full.
  [[gnu::always_inline]] bool copy_in(chunk_store& chunks, const contents& datagram) const {
    const auto record = sent_header(datagram.size, datagram.cookie, datagram.terms);
    const auto offset = chunks.reserve(flow_, sent_record_bytes(record));
    if (offset == 0) [[unlikely]]
      return false;
    prefetch_for_writing(area_.at(offset + prefetch_bytes));
    append(offset, record, datagram.cookie, datagram.terms, [&datagram](std::byte* out) {
      for (const auto& part : datagram.parts) {
        copy_payload(out, {static_cast<const std::byte*>(part.iov_base), part.iov_len});
        out += part.iov_len;
      }
    });
    return true;
  }

  /// Commits a record at `offset`, once `write_payload` has been shown where that goes.
  template <class WritePayload>
  [[gnu::always_inline]] void append(std::uint32_t offset, record_header record,
                                     std::uint64_t cookie, const send_terms& terms,
                                     WritePayload write_payload) const {
    auto& side = state_.send;
    const cursor next{flow_.tail.place.load(relaxed).index + 1, offset + sent_record_bytes(record)};
    const auto charge = charge_of(record.length);
    side.sent_charge.store(side.sent_charge.load(relaxed) + charge, relaxed);
    side.sent_count.store(side.sent_count.load(relaxed) + 1, relaxed);
    flow_.tail.prepare_step(next, charge);

    std::byte* payload = area_.at(offset + payload_distance(record));
    area_.set_header(offset, record);
    if ((record.detail & has_cookie) != 0)
      std::memcpy(area_.at(offset + word_bytes), &cookie, word_bytes);
    if ((record.detail & has_deadline) != 0)
      std::memcpy(payload - word_bytes, &terms.deadline, word_bytes);
    write_payload(payload);
    flow_.tail.step(next); // Commit.
  }

  /// Lets a polling node find what was appended.
  [[gnu::always_inline]] void announce() const {
    flow_.tail.fence(flow_.tail.place.load(relaxed));
    state_.send.changed.add(slot_);
    state_.send.latest_send_failed = 0;
    if (state_.send.has_ballast.load(relaxed) != 0) [[unlikely]]
      state_.requests.fetch_or(request::drop_ballast);
  }

private:
  header& state_;
  flow_slot& flow_;
  area area_;
  std::uint32_t slot_;
};

} // namespace rdsd::channel
