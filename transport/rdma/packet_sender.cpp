#include "transport/rdma/packet_sender.hpp"

#include <algorithm>
#include <cassert>

namespace rdsd::rdma {
namespace {

/// Fills `out` with the packet's bytes from `offset` on.
void gather(const packet& from, std::size_t offset, std::span<std::byte> out) {
  for (auto part = from.parts.begin(); !out.empty(); ++part) {
    const auto skipped = std::min(offset, part->size());
    const auto piece = part->subspan(skipped, std::min(part->size() - skipped, out.size()));
    std::ranges::copy(piece, out.begin());
    offset -= skipped;
    out = out.subspan(piece.size());
  }
}

} // namespace

result<send_accounts> send_accounts::open(const std::shared_ptr<buffer_pool>& pool) {
  auto data = buffer_account::open(pool, data_buffers);
  if (!data)
    return data.error();
  auto control = buffer_account::open(pool, control_buffers);
  if (!control)
    return control.error();
  return send_accounts{std::move(*data), std::move(*control)};
}

packet_sender::packet_sender(std::shared_ptr<work_queue> queue, send_accounts accounts,
                             std::uint32_t fragment_payload)
    : queue_(std::move(queue)), fragment_payload_(fragment_payload),
      data_{lane::data, std::move(accounts.data)},
      control_{lane::control, std::move(accounts.control)} {
  assert(fragment_header_bytes + fragment_payload <= buffer_bytes);
}

void packet_sender::enqueue(packet content) {
  assert(content.size > 0 && content.size <= max_packet_bytes);
  if (queue_->is_stopped())
    return;
  queued_bytes_ += content.size;
  (content.control ? control_ : data_).waiting.push_back(std::move(content));
}

result<posted_chain> packet_sender::post(credits& balance, time_point now) {
  posted_chain posted;
  if (queue_->is_stopped())
    return posted;
  chain_.clear();
  add_fragments(control_, balance);
  if (control_.waiting.empty())
    add_fragments(data_, balance);
  if (queued_bytes_ == 0)
    deadline_.reset();
  else if (!deadline_ || !chain_.empty())
    deadline_ = now + send_timeout;
  if (balance.may_grant() && add_send(control_, balance, {.lane = lane::control}, 0, nullptr))
    ++posted.grants;
  if (chain_.empty())
    return posted;

  choose_signals();
  if (auto accepted = queue_->post(chain_); !accepted) {
    stop();
    return accepted.error();
  }
  for (const auto& each : chain_) {
    ++posted.sends;
    posted.inline_sends += each.is_inline ? 1 : 0;
    posted.signalled_sends += each.signalled ? 1 : 0;
  }
  return posted;
}

void packet_sender::stop() {
  slots_.fail_all(queue_->stop());
  data_.waiting.clear();
  control_.waiting.clear();
  queued_bytes_ = 0;
  deadline_.reset();
}

void packet_sender::return_borrowed() {
  for (auto* each_lane : {&data_, &control_})
    for (auto& each : each_lane->waiting)
      each.return_borrowed();
}

void packet_sender::add_fragments(lane_state& from, credits& balance) {
  while (!from.waiting.empty() && balance.may_send(from.which)) {
    auto& first = from.waiting.front();
    const auto total = static_cast<std::uint32_t>(first.size);
    const auto length = std::min(fragment_payload_, total - from.offset);
    const bool last = from.offset + length == total;
    const auto room = add_send(from, balance, {from.which, 0, from.number, total, from.offset},
                               length, last && first.control ? &first.receipt : nullptr);
    if (!room)
      return;
    gather(first, from.offset, *room);
    queued_bytes_ -= length;
    from.offset = last ? 0 : from.offset + length;
    if (last) {
      ++from.number;
      from.waiting.pop_front();
    }
  }
}

std::optional<std::span<std::byte>> packet_sender::add_send(lane_state& from, credits& balance,
                                                            fragment_header header,
                                                            std::size_t payload_bytes,
                                                            std::shared_ptr<void>* receipt) {
  if (!slots_.has_free(from.which))
    return std::nullopt;
  const std::size_t size = fragment_header_bytes + payload_bytes;
  const bool is_inline = size <= std::min(queue_->inline_bytes(), max_inline_bytes);
  buffer registered = is_inline ? buffer{} : from.account->take();
  if (!is_inline && !registered)
    return std::nullopt;
  const auto bytes =
      (is_inline ? std::span<std::byte>{scratch_[chain_.size()]} : registered.bytes()).first(size);
  const auto key = is_inline ? 0 : registered.key();
  header.credits = balance.spend();
  encode(header, bytes);

  send_slots::handler done;
  if (receipt != nullptr && *receipt)
    done = [held = std::move(*receipt)](bool /*succeeded*/) mutable { held.reset(); };
  const auto id = slots_.take(from.which, std::move(registered), std::move(done));
  chain_.push_back({id, bytes, key, is_inline, from.which == lane::control});
  return bytes.subspan(fragment_header_bytes);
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
