#include "transport/protocol/delivery/receive_window.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

template <class Refusals>
void append_merged(Refusals& list, const refusal_frame& next) {
  if (!list.empty() && list.back().reason == next.reason &&
      list.back().first + list.back().count == next.first &&
      list.back().count <= UINT32_MAX - next.count)
    list.back().count += next.count;
  else
    list.push_back(next);
}

} // namespace

void receive_window::restart(sequence base) {
  expected_ = base;
  settled_ = base - 1;
  confirmed_ = mark_ = base;
  recalled_.clear();
  std::erase_if(queues_, [](const auto& entry) { return !entry.second.has_batch_out; });
  for (auto& [port, each] : queues_)
    each = {.has_batch_out = true, .batch_is_stale = true};
  ready_ports_.clear();
  early_.clear();
  blocked_.clear();
  kept_.clear();
  new_refusals_.clear();
}

void receive_window::recall(sequence first, std::uint64_t count,
                            std::optional<refusal_reason> refusal) {
  recalled_[first] = {count, refusal};
}

void receive_window::set_peer_has_partitions(bool has_them) {
  if (std::exchange(peer_has_partitions_, has_them) && !has_them)
    for (auto& each : kept_)
      if (each.reason == refusal_reason::partition)
        each.reason = refusal_reason::no_socket;
}

void receive_window::resume(sequence base) {
  if (const auto missing = expected_; base > missing) {
    expected_ = base;
    finish(missing, {base - missing});
  }
  confirm(base);
  // The sender has acted on every refusal, so no rewind is still needed. One that died may owe
  // some.
  if (kept_.empty() && queues_.empty())
    blocked_.clear();
}

void receive_window::confirm(sequence base) {
  confirmed_ = std::max(confirmed_, base);
  while (!kept_.empty() && kept_.front().first + kept_.front().count <= base)
    kept_.pop_front();
}

result<> receive_window::accept(segment arrived) {
  if (arrived.first > expected_)
    return failure{EPROTO, fmt::format("number {} came before {}", arrived.first, expected_)};
  if (kept_.size() >= max_refusals ||
      (blocked_.size() >= max_blocked_flows && arrived.kind != segment_kind::rewind))
    return failure{EPROTO, "the peer takes no notice of refusals"};
  if (arrived.first < expected_) {
    const auto seen =
        static_cast<std::uint32_t>(std::min<sequence>(expected_ - arrived.first, arrived.count));
    tally_.duplicates += arrived.kind == segment_kind::datagrams ? seen : 0;
    if (seen == arrived.count)
      return {};
    arrived.drop_front(seen);
  }
  if (confirmed_ >= mark_) {
    mark_ = expected_ + 1;
    since_mark_ = 0;
  }
  if (++since_mark_ > max_unconfirmed_segments)
    return failure{EPROTO, "the peer takes no notice of acks"};
  expected_ += arrived.count;
  if (arrived.kind == segment_kind::datagrams) {
    tally_.arrived += arrived.count;
    tally_.arrived_bytes += arrived.payload_bytes();
  }
  finish_recalled(arrived);
  enqueue(std::move(arrived));
  return {};
}

/// Leaves in `arrived` what follows the last recalled number in it.
void receive_window::finish_recalled(segment& arrived) {
  while (!recalled_.empty() && arrived.count != 0) {
    const auto [first, range] = *recalled_.begin();
    if (first >= arrived.first + arrived.count)
      return;
    if (first + range.count <= arrived.first) {
      recalled_.erase(first);
      continue;
    }
    auto part = arrived;
    const auto part_end = first > arrived.first ? first : first + range.count;
    part.count =
        static_cast<std::uint32_t>(std::min<sequence>(part_end - arrived.first, arrived.count));
    arrived.drop_front(part.count);
    if (first > part.first) {
      enqueue(std::move(part));
      continue;
    }
    tally_.duplicates += part.kind == segment_kind::datagrams ? part.count : 0;
    if (range.refusal && part.stops_flow)
      blocked_.insert(part.flow);
    finish(part.first, {part.count, range.refusal});
  }
}

void receive_window::enqueue(segment arrived) {
  if (arrived.count == 0)
    return;
  if (arrived.kind == segment_kind::skip) {
    finish(arrived.first, {arrived.count});
    return;
  }
  const auto [entry, is_new] = queues_.try_emplace(arrived.flow.destination_port);
  if (is_new)
    ready_ports_.push_back(entry->first);
  entry->second.waiting.push_back(std::move(arrived));
}

std::optional<receive_window::batch> receive_window::next_batch() {
  while (!ready_ports_.empty()) {
    const auto entry = queues_.find(ready_ports_.back());
    ready_ports_.pop_back();
    if (auto segments = take_deliverable(entry->second); !segments.empty()) {
      entry->second.has_batch_out = true;
      return batch{entry->first, std::move(segments)};
    }
    queues_.erase(entry);
  }
  return std::nullopt;
}

std::vector<segment> receive_window::take_deliverable(port_queue& from) {
  auto segments = std::exchange(from.waiting, {});
  auto deliverable_end = segments.begin();
  auto next = segments.begin();
  for (; next != segments.end(); ++next) {
    if (next->kind == segment_kind::rewind) {
      if (deliverable_end != segments.begin()) // Their verdict may be what this is meant to undo.
        break;
      blocked_.erase(next->flow);
      finish(next->first, {1});
    } else if (next->kind == segment_kind::dropped || blocked_.contains(next->flow)) {
      refuse_busy(*next);
    } else {
      std::swap(*deliverable_end++, *next);
    }
  }
  from.waiting.assign(std::make_move_iterator(next), std::make_move_iterator(segments.end()));
  segments.erase(deliverable_end, segments.end());
  return segments;
}

void receive_window::on_verdict(batch returned, std::uint64_t accepted, intake ending) {
  const auto entry = queues_.find(returned.port);
  auto& home = entry->second;
  home.has_batch_out = false;
  if (std::exchange(home.batch_is_stale, false))
    returned.segments.clear();
  std::ptrdiff_t put_back = 0;
  for (auto& each : returned.segments) {
    const bool is_foreign = std::exchange(each.is_foreign, false);
    const auto taken =
        is_foreign ? 0 : static_cast<std::uint32_t>(std::min<std::uint64_t>(accepted, each.count));
    accepted -= taken;
    tally_.settled_bytes += each.records.size();
    if (taken != 0)
      finish(each.first, {taken});
    if (taken == each.count)
      continue;
    each.drop_front(taken);
    if (ending == intake::closed) {
      home.waiting.insert(home.waiting.begin() + put_back++, std::move(each));
    } else if (is_foreign || ending == intake::no_socket) {
      tally_.no_socket += is_foreign ? 0 : each.count;
      if (each.stops_flow)
        blocked_.insert(each.flow);
      finish(each.first,
             {each.count, is_foreign ? refusal_reason::partition : refusal_reason::no_socket});
    } else {
      refuse_busy(each);
    }
  }
  if (home.waiting.empty())
    queues_.erase(entry);
  else
    ready_ports_.push_back(returned.port);
}

void receive_window::refuse_busy(const segment& numbers) {
  blocked_.insert(numbers.flow);
  tally_.busy += numbers.count;
  finish(numbers.first, {numbers.count, refusal_reason::busy});
}

void receive_window::finish(sequence first, finished_range range) {
  if (first != settled_ + 1) {
    early_.emplace(first, range);
    return;
  }
  settle(range);
  for (; !early_.empty() && early_.begin()->first == settled_ + 1; early_.erase(early_.begin()))
    settle(early_.begin()->second);
}

void receive_window::settle(finished_range range) {
  if (range.refusal) {
    if (range.refusal == refusal_reason::partition && !peer_has_partitions_)
      range.refusal = refusal_reason::no_socket;
    const refusal_frame refusal{settled_ + 1, static_cast<std::uint32_t>(range.count),
                                *range.refusal};
    append_merged(kept_, refusal);
    append_merged(new_refusals_, refusal);
  }
  settled_ += range.count;
}

} // namespace rdsd
