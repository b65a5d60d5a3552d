// What a send_window does with flows, acks and refusals.
#include "transport/protocol/delivery/send_window.hpp"

#include "transport/protocol/delivery/answer_queue.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

constexpr std::uint64_t allowance_after_busy = 32U << 10;

class empty_datagrams final : public datagram_source {
public:
  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    for (auto& each : out)
      each = {{}, {++from.index, 0}};
    return out.size();
  }
};

failure never_sent(std::string_view what, sequence number) {
  return {EPROTO, fmt::format("{} for number {}, which was never sent", what, number)};
}

} // namespace

void send_window::open(const flow_name& name, flow_id id,
                       std::shared_ptr<const datagram_source> source) {
  close(name);
  auto& opened = flows_[name];
  opened.name = name;
  opened.id = id;
  opened.source = std::move(source);
}

void send_window::offer(const flow_name& name, std::optional<cursor> start, std::uint32_t end,
                        std::optional<send_terms::time_point> now) {
  auto* each = find_open(name);
  if (each == nullptr)
    return;
  if (start && each->numbered == 0 && each->waiting() == 0) {
    each->next = *start;
    each->end = start->index;
    each->halted = each->stalled = false;
    each->offered.clear();
  }
  if (is_before(each->end, end))
    outstanding_ += end - std::exchange(each->end, end);
  if (now)
    each->offered.note(each->oldest(), each->end, *now);
  review(*each);
}

void send_window::cancel(const flow_name& name, std::optional<cursor> start, cursor end,
                         surrender why) {
  offer(name, start, end.index);
  auto* each = find_open(name);
  if (each == nullptr)
    return;
  abandon(*each, end.index, why.sent);
  if (each->numbered == 0 && is_before(each->next.index, end.index)) {
    std::array<queued_datagram, 1> first;
    if (each->source->read(each->next, first) == 1 && first[0].terms.stops_flow)
      each->halted = true;
    const auto count = end.index - std::exchange(each->next, end).index;
    report(*each, {why.unsent, count, 0, end}, latest_packet_);
  }
  each->stalled = false;
  review(*each);
}

void send_window::set_member(const flow_name& name, membership member) {
  if (auto* each = find_open(name)) {
    each->member = member;
    review(*each);
  }
}

void send_window::close(const flow_name& name) {
  if (auto* each = find_open(name)) {
    drop(*each);
    review(*each);
  }
}

std::uint32_t send_window::answer_pings(std::uint16_t port, std::uint32_t count) {
  const flow_name name{socket_id{}, ping_port, port};
  if (find_open(name) == nullptr)
    open(name, flow_id{}, std::make_shared<empty_datagrams>());
  auto& pongs = flows_[name];
  count = std::min(count, max_waiting_pongs - std::min(max_waiting_pongs, pongs.waiting()));
  pongs.end += count;
  review(pongs);
  return count;
}

bool send_window::answer(std::uint16_t port, std::vector<std::byte> content) {
  const auto queue_of = [](const flow& each) -> const answer_queue& {
    return static_cast<const answer_queue&>(*each.source);
  };
  std::size_t count = 1;
  std::size_t bytes = content.size();
  for (auto next = flows_.lower_bound({socket_id{}, service_port, 0});
       next != flows_.end() && next->second.is_internal();) {
    auto& each = next++->second;
    // An asker that does not read must not use up the room of others.
    if (congested_.contains(each.name.destination_port))
      each.end = each.next.index;
    count += each.end - each.oldest();
    bytes += queue_of(each).bytes_between(each.oldest(), each.end);
    review(each);
  }
  if (count > max_answers || bytes > max_answers_bytes || congested_.contains(port))
    return false;
  const flow_name name{socket_id{}, service_port, port};
  if (find_open(name) == nullptr)
    open(name, flow_id{}, std::make_shared<answer_queue>());
  auto& answers = flows_[name];
  answers.source = std::make_shared<answer_queue>(queue_of(answers), answers.oldest(), answers.end,
                                                  std::move(content));
  ++answers.end;
  review(answers);
  return true;
}

void send_window::inherit(std::vector<inherited_run> runs, sequence next_number,
                          send_terms::time_point now) {
  std::ranges::sort(runs, {}, &inherited_run::first);
  next_number_ = runs.empty() ? next_number : runs.front().first;
  highest_sent_ = next_number - 1;
  const auto skip_to = [this](sequence number) {
    if (number > next_number_)
      append({segment_kind::skip, next_number_, static_cast<std::uint32_t>(number - next_number_),
              &flows_[{}]});
  };
  for (const auto& [name, first, start, end, payload_bytes, terms, member] : runs) {
    auto* owner = find_open(name);
    if (owner == nullptr)
      continue;
    const run numbers{segment_kind::datagrams,
                      first,
                      end.index - start.index,
                      owner,
                      start,
                      end,
                      payload_bytes,
                      0,
                      terms,
                      std::nullopt,
                      member};
    if (numbers.count > 1 && numbers.bytes() > fragment_bytes) {
      drop_corrupt(*owner);
      continue;
    }
    skip_to(first);
    append(numbers);
    owner->next = end;
    owner->end = end.index;
    owner->offered.note(owner->oldest(), end.index, now);
    outstanding_ += numbers.count;
  }
  skip_to(next_number);
  // Our predecessor may have resent these as skips, which the peer would acknowledge.
  for (std::size_t i = 0; i < runs_.size(); ++i)
    if (runs_[i].is_live() && runs_[i].terms.deadline <= now)
      doom(i);
}

result<> send_window::resume(sequence received) {
  if (received > highest_sent_)
    return never_sent("sync", received);
  const auto first_missing = std::ranges::partition_point(
      runs_, [received](const run& each) { return each.first + each.count - 1 <= received; });
  unsent_ = static_cast<std::size_t>(first_missing - runs_.begin());
  fragment_offset_ = 0;
  return {};
}

void send_window::peer_restarted() {
  for (auto& [name, each] : flows_)
    abandon(each, each.next.index, outcome::in_doubt_peer_restarted);
}

void send_window::set_peer_has_partitions(bool has_them) {
  // What left with a membership cannot be sent again without it.
  for (std::size_t i = 0; !has_them && i < runs_.size(); ++i)
    if (auto& owner = *runs_[i].owner; runs_[i].is_live() && runs_[i].member != membership{})
      abandon(owner, owner.next.index, outcome::in_doubt_peer_restarted);
  if (std::exchange(peer_has_partitions_, has_them) != has_them)
    for (auto& [name, each] : flows_)
      if (can_send(each))
        review(each);
}

result<> send_window::on_ack(sequence acknowledged) {
  if (acknowledged > highest_sent_)
    return never_sent("ack", acknowledged);
  settle_through(acknowledged, outcome::acknowledged);
  return {};
}

result<> send_window::on_refusal(const refusal_frame& refusal) {
  const sequence last = refusal.first + refusal.count - 1;
  if (last > highest_sent_)
    return never_sent("refusal", last);
  settle_through(refusal.first - 1, outcome::acknowledged);
  // The receiver turns the rest of a flow away until it sees a rewind, so one is due even if we
  // have withdrawn the datagram since. Rewinding leaves no live run in the range.
  // It does the same for a datagram that stops its flow; `conclude` sees to those that are live.
  for (std::size_t i = 0; i < runs_.size() && runs_[i].first <= last; ++i) {
    const run& refused = runs_[i];
    const bool blocks = refusal.reason == refusal_reason::busy ||
                        (refused.terms.stops_flow && refused.owner->numbered == 0);
    if (blocks && refused.first > refused.owner->last_rewind)
      rewind(*refused.owner);
  }
  settle_through(last, refusal.reason == refusal_reason::partition ? outcome::refused_partition
                                                                   : outcome::refused_no_socket);
  return {};
}

void send_window::pass_over_skips() {
  while (unsent_ > 0 && (!runs_.front().is_live() || runs_.front().doom))
    settle_through(runs_.front().first + runs_.front().count - 1, outcome::acknowledged);
}

bool send_window::set_congested(std::uint16_t port, bool congested) {
  if (congested)
    return congested_.insert(port).second;
  if (congested_.erase(port) == 0)
    return false;
  for (auto& [name, each] : flows_)
    if (name.destination_port == port && can_send(each))
      review(each);
  return true;
}

std::uint64_t send_window::waiting() const {
  std::uint64_t sum = 0;
  for (const auto& [name, each] : flows_)
    sum += each.waiting();
  return sum;
}

send_terms::time_point::duration send_window::longest_wait(send_terms::time_point now) const {
  send_terms::time_point::duration longest{};
  for (const auto& [name, each] : flows_)
    if (each.oldest() != each.end)
      longest = std::max(longest, each.offered.age(each.oldest(), now));
  return longest;
}

send_window::flow* send_window::find_open(const flow_name& name) {
  const auto found = flows_.find(name);
  return found != flows_.end() && found->second.source ? &found->second : nullptr;
}

bool send_window::can_send(const flow& each) const {
  return each.waiting() != 0 && !each.stalled && !each.halted && each.bytes < each.allowance &&
         // Outcomes come in order, so a refusal waits for those of what has left.
         (is_barred(each) ? each.numbered == 0 : !congested_.contains(each.name.destination_port));
}

void send_window::refuse_barred(flow& each, cursor end, bool stops_flow) {
  const auto count = end.index - std::exchange(each.next, end).index;
  each.halted = stops_flow;
  report(each, {outcome::refused_partition, count, 0, end}, latest_packet_);
}

void send_window::review(flow& each) {
  if (each.queued)
    return;
  if (can_send(each)) {
    each.queued = true;
    ready_.push_back(&each);
  } else if (each.runs == 0 && each.waiting() == 0 && (!each.source || each.is_internal())) {
    flows_.erase(flow_name{each.name});
  }
}

void send_window::append(const run& numbers) {
  runs_.push_back(numbers);
  next_number_ += numbers.count;
  ++numbers.owner->runs;
  if (numbers.is_live()) {
    numbers.owner->numbered += numbers.count;
    numbers.owner->bytes += numbers.bytes();
    bytes_ += numbers.bytes();
  }
}

void send_window::settle_through(sequence last, outcome ending) {
  while (!runs_.empty() && runs_.front().first <= last) {
    if (const auto covered = last - runs_.front().first + 1; covered < runs_.front().count)
      if (!split_front(static_cast<std::uint32_t>(covered)))
        continue;
    const run done = runs_.front();
    auto& owner = *done.owner;
    runs_.pop_front();
    if (unsent_ > 0)
      --unsent_;
    else
      fragment_offset_ = 0;
    if (done.is_live())
      conclude(done, ending);
    --owner.runs;
    review(owner);
  }
}

void send_window::conclude(const run& done, outcome ending) {
  auto& owner = *done.owner;
  uncount(done);
  owner.allowance = std::min(max_bytes, owner.allowance + done.bytes());
  report(owner, {done.doom.value_or(ending), done.count, done.payload_bytes, done.end},
         done.packet_number);
  if (!done.terms.stops_flow || (ending == outcome::acknowledged && !done.doom))
    return;
  owner.halted = true;
  if (ending != outcome::acknowledged) // The peer turns away all that follows.
    rewind(owner);
  else
    abandon(owner, owner.next.index, outcome::in_doubt_flow_stopped);
}

void send_window::doom(std::size_t index) {
  auto& expired = runs_[index];
  if (expired.doom)
    return;
  expired.doom = outcome::in_doubt_deadline;
  if (!expired.terms.stops_flow)
    return;
  expired.owner->stalled = true;
  for (std::size_t later = index + 1; later < runs_.size(); ++later)
    if (runs_[later].owner == expired.owner && !runs_[later].doom)
      runs_[later].doom = outcome::in_doubt_flow_stopped;
}

bool send_window::split_front(std::uint32_t count) {
  run& rest = runs_.front();
  run part = rest;
  part.count = count;
  if (rest.is_live()) {
    const auto datagrams = reread(rest, count);
    if (!datagrams || payload_of(*datagrams) > rest.payload_bytes) {
      drop_corrupt(*rest.owner);
      return false;
    }
    part.payload_bytes = payload_of(*datagrams);
    rest.payload_bytes -= part.payload_bytes;
    rest.start = part.end = datagrams->back().after;
  }
  rest.first += count;
  rest.count -= count;
  ++part.owner->runs;
  runs_.push_front(part);
  if (unsent_ > 0)
    ++unsent_;
  return true;
}

void send_window::uncount(const run& numbers) {
  numbers.owner->numbered -= numbers.count;
  numbers.owner->bytes -= numbers.bytes();
  bytes_ -= numbers.bytes();
}

cursor send_window::withdraw(flow& each) {
  cursor first = each.next;
  for (auto numbers = runs_.rbegin(); each.numbered != 0; ++numbers) {
    if (numbers->owner == &each && numbers->is_live()) {
      uncount(*numbers);
      numbers->kind = segment_kind::skip;
      first = numbers->start;
    }
  }
  return first;
}

void send_window::abandon(flow& each, std::uint32_t end, outcome ending) {
  settlement given_up{ending};
  bool stops = false;
  for (auto numbers = runs_.begin(); each.numbered != 0; ++numbers) {
    if (numbers->owner != &each || !numbers->is_live())
      continue;
    if (!is_before(numbers->start.index, end))
      break;
    uncount(*numbers);
    numbers->kind = segment_kind::skip;
    given_up.count += numbers->count;
    given_up.end = numbers->end;
    stops = stops || numbers->terms.stops_flow;
  }
  if (given_up.count == 0)
    return;
  report(each, given_up, latest_packet_);
  each.halted = each.halted || stops;
  if (stops)
    abandon(each, each.next.index, outcome::in_doubt_flow_stopped);
  if (can_send(each))
    review(each);
}

void send_window::rewind(flow& each) {
  each.next = withdraw(each);
  each.allowance = allowance_after_busy;
  each.stalled = false;
  each.last_rewind = next_number_;
  changes_.push_back({window_change::kind::rewound, each.name.sender, each.id, 0, 0, next_number_});
  append({segment_kind::rewind, next_number_, 1, &each});
  review(each);
}

void send_window::report(flow& each, const settlement& settled, std::uint64_t packet_number) {
  if (each.is_internal())
    return;
  outstanding_ -= settled.count;
  changes_.push_back({window_change::kind::concluded, each.name.sender, each.id, settled.end.index,
                      settled.count, 0, settled.result});
  if (!outcomes_.empty()) {
    auto& last = outcomes_.back();
    if (last.name == each.name && last.flow == each.id && last.settled &&
        last.settled->result == settled.result && last.packet_number <= packet_number) {
      last.settled = {settled.result, last.settled->count + settled.count,
                      last.settled->payload_bytes + settled.payload_bytes, settled.end};
      last.packet_number = packet_number;
      return;
    }
  }
  outcomes_.push_back({each.name, each.id, settled, packet_number});
}

void send_window::drop(flow& each) {
  if (!each.is_internal())
    outstanding_ -= std::uint64_t{each.numbered} + each.waiting();
  if (each.numbered != 0) // Their skips will be acknowledged, which must not pass for delivery.
    changes_.push_back({window_change::kind::concluded, each.name.sender, each.id, each.next.index,
                        each.numbered, 0, outcome::in_doubt_node_fault});
  withdraw(each);
  each.end = each.next.index;
  each.source.reset();
}

void send_window::drop_corrupt(flow& each) {
  outcomes_.push_back({each.name, each.id, std::nullopt, 0});
  drop(each);
}

} // namespace rdsd
