#include "transport/rdma/packet_sender.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd::rdma {
namespace {

bool contains(byte_view whole, const std::byte* place) {
  return std::less_equal{}(whole.data(), place) && std::less{}(place, whole.data() + whole.size());
}

std::optional<lent_area> area_around(const packet& content, const std::byte* place) {
  if (!content.storage || !contains(content.storage.bytes(), place))
    for (const auto& each : content.lenders)
      if (auto area = each->area(); contains(area.bytes, place))
        return area;
  return std::nullopt;
}

} // namespace

packet_sender::packet_sender(std::shared_ptr<work_queue> queue, send_memory memory,
                             std::uint32_t fragment_payload)
    : queue_(std::move(queue)), fragment_payload_(fragment_payload), memory_(std::move(memory)) {
  assert(fragment_header_bytes + fragment_payload <= buffer_bytes);
}

void packet_sender::enqueue(packet content) {
  assert(content.size > 0 && content.size <= max_packet_bytes);
  if (is_stopped_)
    return;
  queued_bytes_ += content.size;
  queued_fragments_ += (content.size + fragment_payload_ - 1) / fragment_payload_;
  (content.control ? control_ : data_).waiting.push_back(std::move(content));
}

result<posted_chain> packet_sender::post(credits& balance, time_point now) {
  posted_ = {};
  if (is_stopped_)
    return posted_;
  chain_.clear();
  balance.top_up();
  add_fragments(control_, balance);
  if (control_.waiting.empty())
    add_fragments(data_, balance);
  posted_.lacks_credits = queued_bytes_ != 0 && !balance.may_send();
  if (queued_bytes_ == 0)
    deadline_.reset();
  else if (!deadline_ || !chain_.empty())
    deadline_ = now + send_timeout;
  if (balance.is_grant_due() &&
      add_send(control_, balance, {.strand = strand::control}, 0, nullptr))
    ++posted_.grants;
  if (chain_.empty())
    return posted_;

  choose_signals();
  if (auto accepted = queue_->post(chain_); !accepted)
    return accepted.error();
  for (const auto& each : chain_) {
    ++posted_.sends;
    posted_.inline_sends += each.is_inline ? 1 : 0;
    posted_.signalled_sends += each.signalled ? 1 : 0;
  }
  return posted_;
}

void packet_sender::stop() {
  is_stopped_ = true;
  data_.waiting.clear();
  control_.waiting.clear();
  queued_bytes_ = queued_fragments_ = 0;
  deadline_.reset();
}

void packet_sender::release(bool device_has_let_go) {
  slots_.fail_all(device_has_let_go);
  loans_.clear();
}

void packet_sender::return_borrowed(time_point now) {
  loans_.recall(now);
  for (auto* each_strand : {&data_, &control_})
    for (auto& each : each_strand->waiting)
      each.return_borrowed();
}

std::optional<packet_sender::time_point> packet_sender::recall_deadline() const {
  const auto since = loans_.recalled();
  return since ? std::optional{*since + recall_timeout} : std::nullopt;
}

void packet_sender::add_fragments(strand_state& from, credits& balance) {
  while (!from.waiting.empty() && balance.may_send()) {
    auto& first = from.waiting.front();
    const auto total = static_cast<std::uint32_t>(first.size);
    const auto length = std::min(fragment_payload_, total - from.offset);
    const bool last = from.offset + length == total;
    auto send = add_send(from, balance, {from.which, 0, from.number, total, from.offset}, length,
                         last && first.control ? &first.receipt : nullptr);
    if (!send)
      return;
    add_payload(from, length, *send);
    queued_bytes_ -= length;
    from.offset = last ? 0 : from.offset + length;
    if (last) {
      ++from.number;
      from.waiting.pop_front();
    }
  }
}

std::optional<gather_list> packet_sender::add_send(strand_state& from, credits& balance,
                                                   fragment_header header,
                                                   std::size_t payload_bytes,
                                                   std::shared_ptr<void>* receipt) {
  if (!slots_.has_free(from.which))
    return std::nullopt;
  const std::size_t size = fragment_header_bytes + payload_bytes;
  const bool is_inline = size <= std::min(queue_->inline_bytes(), max_inline_bytes);
  buffer registered = is_inline ? buffer{} : memory_.buffers->take();
  if (!is_inline && !registered)
    return std::nullopt;
  const auto bytes =
      (is_inline ? std::span<std::byte>{scratch_[chain_.size()]} : registered.bytes()).first(size);
  const auto key = is_inline ? 0 : registered.key();
  queued_fragments_ -= header.only_grants() ? 0 : 1;
  header.backlog = static_cast<std::uint16_t>(std::min<std::size_t>(queued_fragments_, UINT16_MAX));
  balance.spend(header);
  encode(header, bytes);

  send_slots::handler done;
  if (receipt != nullptr && *receipt)
    done = [held = std::move(*receipt)](bool /*succeeded*/) mutable { held.reset(); };
  const auto id = slots_.take(from.which, std::move(registered), std::move(done), size);
  chain_.push_back({.id = id, .is_inline = is_inline, .signalled = from.which == strand::control});
  return gather_list{chain_.back(), bytes, key, fragment_header_bytes, queue_->most_pieces()};
}

void packet_sender::add_payload(const strand_state& from, std::size_t length, gather_list& out) {
  std::size_t skip = from.offset;
  for (auto part = from.waiting.front().parts.begin(); length > 0; ++part) {
    const auto skipped = std::min(skip, part->size());
    skip -= skipped;
    for (auto rest = part->subspan(skipped, std::min(part->size() - skipped, length));
         !rest.empty();) {
      const auto added = add_piece(from, rest, rest.size() == length, out);
      rest = rest.subspan(added);
      length -= added;
    }
  }
}

std::size_t packet_sender::add_piece(const strand_state& from, byte_view bytes, bool ends_send,
                                     gather_list& out) {
  const auto& content = from.waiting.front();
  const auto area = from.which == strand::data && out.can_refer(ends_send)
                        ? area_around(content, bytes.data())
                        : std::nullopt;
  if (auto opening = area ? memory_.windows->find(*area, bytes.data()) : nullptr) {
    const auto reach =
        opening->bytes.subspan(static_cast<std::size_t>(bytes.data() - opening->bytes.data()));
    if (reach.size() >= bytes.size() || out.can_refer(false)) {
      bytes = bytes.first(std::min(bytes.size(), reach.size()));
      out.refer({bytes, opening->key});
      loans_.add(chain_.back().id, from.number, content, std::move(opening));
      posted_.zero_copy_bytes += bytes.size();
      return bytes.size();
    }
  }
  out.copy(bytes);
  posted_.copied_bytes += bytes.size();
  return bytes.size();
}

// Control sends come signalled. No buffer may wait for a completion that only a later send would
// bring, so what stays unsignalled at the end of a chain is inline.
void packet_sender::choose_signals() {
  bool holds_buffer = false;
  for (auto& each : chain_) {
    holds_buffer = holds_buffer || !each.is_inline;
    if (++unsignalled_ == signal_interval || (holds_buffer && &each == &chain_.back()))
      each.signalled = true;
    if (each.signalled) {
      unsignalled_ = 0;
      holds_buffer = false;
    }
  }
}

} // namespace rdsd::rdma
