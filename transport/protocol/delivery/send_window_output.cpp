// How a send_window turns its flows and runs into frames.
#include "api/base/per_thread.hpp"
#include "transport/protocol/delivery/send_window.hpp"

namespace rdsd {
namespace {

/// What a source says is copied here once and then used alone, since its client can change it.
std::span<queued_datagram> scratch(std::size_t count) {
  auto& datagrams = per_thread<std::vector<queued_datagram>>::of();
  if (datagrams.size() < count)
    datagrams.resize(count);
  return std::span{datagrams}.first(count);
}

/// The next datagrams on the same terms that fit `budget` on the wire, and at least one. Empty if
/// the source is corrupt.
std::span<const queued_datagram> gather(const datagram_source& source, cursor from,
                                        std::uint32_t available, std::uint64_t budget) {
  std::size_t count = 0;
  std::uint64_t used = 0;
  send_terms terms;
  // Small steps first, so that large datagrams are not looked at long before their turn.
  for (std::size_t step = 2; count < available; step = std::min<std::size_t>(step * 2, 128)) {
    const auto more = scratch(std::min<std::size_t>(count + step, available)).subspan(count);
    if (source.read(from, more) != more.size())
      return {};
    for (const auto& each : more) {
      used += length_prefix_bytes + each.payload.size();
      if (count == 0)
        terms = each.terms;
      else if (used > budget || each.terms != terms)
        return scratch(count);
      ++count;
    }
    from = more.back().after;
  }
  return scratch(count);
}

} // namespace

bool send_window::has_output() {
  if (unsent_ < runs_.size())
    return true;
  while (!ready_.empty() && !can_send(*ready_.front())) {
    auto& stale = *ready_.front();
    ready_.pop_front();
    stale.queued = false;
    review(stale);
  }
  return !ready_.empty() && bytes_ < max_bytes && runs_.size() < max_runs;
}

std::uint64_t send_window::long_bytes() const {
  if (unsent_ == runs_.size() || fragment_offset_ != 0)
    return 0;
  const run& next = runs_[unsent_];
  return next.payload_bytes > fragment_bytes && next.is_live() && !next.doom ? next.payload_bytes
                                                                             : 0;
}

bool send_window::is_drained(const flow_name& name) const {
  const auto found = flows_.find(name);
  return found == flows_.end() || (found->second.runs == 0 && found->second.waiting() == 0);
}

send_window::tally send_window::fill(run_writer& out, std::uint64_t packet_number,
                                     send_terms::time_point now, const ration& most) {
  latest_packet_ = packet_number;
  while (out.size() < most.packet_bytes && has_output()) {
    if (unsent_ < runs_.size()) {
      if (long_bytes() > most.long_bytes)
        break;
      write_unsent(out, now);
      continue;
    }
    if (bytes_ >= most.held_bytes)
      break;
    auto& next = *ready_.front();
    ready_.pop_front();
    next.queued = false;
    number_next(next, std::min(most.frame_bytes, most.held_bytes - bytes_), out, now);
    review(next);
  }
  return std::exchange(tally_, {});
}

void send_window::number_next(flow& each, std::uint64_t room, run_writer& out,
                              send_terms::time_point now) {
  const auto budget = std::min(room, each.allowance - each.bytes);
  const auto datagrams = gather(*each.source, each.next, each.waiting(), budget);
  if (datagrams.empty()) {
    drop_corrupt(each);
    return;
  }
  each.stalled = datagrams.front().terms.deadline <= now;
  if (each.stalled)
    return;
  if (is_barred(each))
    return refuse_barred(each, datagrams.back().after, datagrams.front().terms.stops_flow);
  const auto member = peer_has_partitions_ ? each.member : membership{};
  const auto count = static_cast<std::uint32_t>(datagrams.size());
  changes_.push_back({window_change::kind::numbered,
                      each.name.sender,
                      each.id,
                      each.next.index + count,
                      count,
                      next_number_,
                      {},
                      member});
  append({segment_kind::datagrams, next_number_, count, &each, each.next, datagrams.back().after,
          payload_of(datagrams), 0, datagrams.front().terms, std::nullopt, member});
  each.next = datagrams.back().after;
  if (long_bytes() == 0) // Otherwise `fill` says when it may begin.
    write_data(runs_.back(), datagrams, out);
}

void send_window::write_unsent(run_writer& out, send_terms::time_point now) {
  const run& numbers = runs_[unsent_];
  if (numbers.is_live() && numbers.terms.deadline <= now)
    doom(unsent_);
  if (numbers.is_live() && !numbers.doom) {
    const auto datagrams = reread(numbers, numbers.count);
    if (datagrams && payload_of(*datagrams) == numbers.payload_bytes)
      write_data(numbers, *datagrams, out);
    else
      drop_corrupt(*numbers.owner);
    return;
  }
  if (numbers.kind != segment_kind::rewind)
    out.write_skip(numbers.first, numbers.count);
  else
    out.write_rewind(numbers.first, numbers.owner->name);
  finish_run();
}

void send_window::write_data(const run& numbers, std::span<const queued_datagram> datagrams,
                             run_writer& out) {
  const auto& owner = *numbers.owner;
  const std::shared_ptr<const lender> source = owner.source;
  runs_[unsent_].packet_number = latest_packet_;
  out.set_member(numbers.member);
  if (numbers.payload_bytes > fragment_bytes) {
    partial_bytes_ = static_cast<std::uint32_t>(numbers.payload_bytes);
    fragment_offset_ = out.write_fragment(numbers.first, owner.name, datagrams.front().payload,
                                          fragment_offset_, source, numbers.terms.stops_flow);
    if (fragment_offset_ < numbers.payload_bytes)
      return;
  } else {
    out.write_datagrams(numbers.first, owner.name, datagrams, source, numbers.terms.stops_flow);
  }
  if (numbers.first <= highest_sent_) {
    tally_.resent += numbers.count;
  } else {
    tally_.sent += numbers.count;
    tally_.bytes += numbers.payload_bytes;
  }
  finish_run();
}

void send_window::finish_run() {
  const run& numbers = runs_[unsent_++];
  fragment_offset_ = 0;
  highest_sent_ = std::max(highest_sent_, numbers.first + numbers.count - 1);
}

std::optional<std::span<const queued_datagram>> send_window::reread(const run& numbers,
                                                                    std::uint32_t count) {
  const auto datagrams = scratch(count);
  if (numbers.owner->source->read(numbers.start, datagrams) != count)
    return std::nullopt;
  return datagrams;
}

std::uint64_t send_window::payload_of(std::span<const queued_datagram> datagrams) {
  std::uint64_t sum = 0;
  for (const auto& each : datagrams)
    sum += each.payload.size();
  return sum;
}

} // namespace rdsd
