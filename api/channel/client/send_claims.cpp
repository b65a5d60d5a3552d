// How a send_queue's claims end. A claim is no part of its flow until it is committed, so its
// holder can take any time, or die, without anybody noticing.
#include "api/channel/client/send_queue.hpp"

namespace rdsd::channel {

admission send_queue::commit(const claim& held, std::uint32_t size, std::uint64_t cookie,
                             const send_terms& terms) {
  {
    const auto guard = lock();
    auto slot = table_.find(held.destination);
    if (!slot) [[unlikely]] {
      chunks_.reap_all();
      slot = table_.add(held.destination);
    }
    if (!slot)
      return admission::full;
    auto& flow = side_.slots[*slot];
    if (flow.stopped.load() != 0)
      return admission::stopped;

    const auto record = sent_header(size, cookie, terms);
    auto offset = held.space.payload - payload_distance(record);
    if (!chunks_.join(flow, held.space, {offset, sent_record_bytes(record)})) [[unlikely]] {
      offset = chunks_.reserve(flow, sent_record_bytes(record));
      if (offset == 0)
        return admission::full;
      std::memcpy(area_.at(offset + payload_distance(record)), payload_of(held), size);
    }
    const auto writer = writer_for(*slot);
    writer.append(offset, record, cookie, terms, [](std::byte* /*payload*/) {});
    writer.announce();
    add_ballast_if_full();
  }
  notify_node(state_, line_);
  return admission::accepted;
}

void send_queue::abandon(const claim& held) {
  const auto guard = lock();
  if (const auto slot = table_.find(held.destination))
    chunk_store::give_back(side_.slots[*slot], held.space);
}

} // namespace rdsd::channel
