#include "transport/protocol/kernel/inbox.hpp"

#include "transport/protocol/kernel/header.hpp"

namespace rdsd::kernel {
namespace {

/// A full port hands a whole batch back, so a batch is not all that waits.
constexpr std::size_t max_batch_segments = 1024;

/// Its block was made large enough for the headers too.
std::size_t cost_of(const segment& messages) {
  constexpr std::size_t bookkeeping = 256;
  return messages.records.size() + messages.count * header_bytes + bookkeeping;
}

} // namespace

bool inbox::accept(std::uint64_t epoch, segment arrived) {
  if (bytes_ >= max_bytes)
    return false;
  count_in(epoch, arrived);
  const auto [entry, is_new] = queues_.try_emplace(arrived.flow.destination_port);
  if (is_new)
    ready_ports_.push_back(entry->first);
  entry->second.waiting.push_back({epoch, std::move(arrived)});
  return true;
}

std::optional<inbox::batch> inbox::next_batch() {
  if (ready_ports_.empty())
    return std::nullopt;
  batch next{ready_ports_.back()};
  ready_ports_.pop_back();
  auto& from = queues_.at(next.port);
  next.epoch = from.epoch_out = from.waiting.front().epoch;
  for (; !from.waiting.empty() && from.waiting.front().epoch == next.epoch &&
         next.segments.size() < max_batch_segments;
       from.waiting.pop_front())
    next.segments.push_back(std::move(from.waiting.front().messages));
  return next;
}

void inbox::on_verdict(std::uint16_t port, std::vector<segment> segments, std::uint64_t accepted,
                       intake ending) {
  auto& home = queues_.at(port);
  std::ptrdiff_t put_back = 0;
  for (auto& each : segments) {
    count_out(home.epoch_out, each);
    if (std::exchange(each.is_foreign, false) && ending != intake::closed)
      continue;
    const auto taken = static_cast<std::uint32_t>(std::min<std::uint64_t>(accepted, each.count));
    accepted -= taken;
    if (taken == each.count || ending == intake::no_socket)
      continue;
    each.drop_front(taken);
    count_in(home.epoch_out, each);
    home.waiting.insert(home.waiting.begin() + put_back++, {home.epoch_out, std::move(each)});
  }
  if (home.waiting.empty()) {
    queues_.erase(port);
  } else if (ending == intake::full) {
    home.is_full = true;
    ++full_ports_;
  } else {
    ready_ports_.push_back(port);
  }
}

void inbox::on_cleared(std::uint16_t port) {
  if (const auto found = queues_.find(port);
      found != queues_.end() && std::exchange(found->second.is_full, false)) {
    --full_ports_;
    ready_ports_.push_back(port);
  }
}

std::optional<sequence> inbox::oldest(std::uint64_t epoch) const {
  const auto found = undelivered_.lower_bound({epoch, 0});
  return found != undelivered_.end() && found->first == epoch ? std::optional{found->second}
                                                              : std::nullopt;
}

void inbox::count_in(std::uint64_t epoch, const segment& messages) {
  undelivered_.emplace(epoch, messages.first);
  bytes_ += cost_of(messages);
}

void inbox::count_out(std::uint64_t epoch, const segment& messages) {
  undelivered_.erase({epoch, messages.first});
  bytes_ -= cost_of(messages);
}

} // namespace rdsd::kernel
