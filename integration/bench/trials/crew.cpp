#include "integration/bench/trials/crew.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

namespace rdsd::bench {
namespace {

std::uint64_t messages_of(std::span<const seat> seats) {
  std::uint64_t sum = 0;
  for (const auto& each : seats)
    sum += each.messages;
  return sum;
}

} // namespace

crew::crew(const workload& work, carrier via, const std::vector<place>& places)
    : senders_(board_->senders.data(), work.senders),
      receivers_(board_->receivers.data(), work.receivers) {
  board_->work = work;
  board_->via = via;
  start("receiver", receivers_, std::span{places}.last(work.receivers));
  start("sender", senders_, std::span{places}.first(work.senders));
  board_->started = true;
  await("the first messages", [&] {
    return std::ranges::all_of(receivers_, [](const seat& each) { return each.messages > 0; });
  });
  std::this_thread::sleep_for(work.duration / 5);
}

processes crew::pids() const {
  processes all;
  for (const auto& each : workers_)
    all.push_back(each.pid());
  return all;
}

double crew::received() const {
  return static_cast<double>(messages_of(receivers_));
}

void crew::measure() {
  // However short the run and slow the machine, at least one message lies wholly within it.
  constexpr int fewest_messages = 3;
  const workload& work = board_->work;
  board_->begin = clock::now();
  const double before = received();
  const seconds gap{work.kind == traffic::paced ? 1.0 / work.messages_per_second : 0};
  std::this_thread::sleep_for(std::max(work.duration, fewest_messages * gap));
  await("messages", [&] { return received() >= before + fewest_messages; });
}

latencies crew::finish() {
  board_->end = clock::now();
  await(senders_, stage::finished);
  await(receivers_, stage::finished);
  if (messages_of(senders_) != messages_of(receivers_))
    throw std::runtime_error{
        fmt::format("{} of {} messages arrived", messages_of(receivers_), messages_of(senders_))};
  board_->dismissed = true;
  await("the workers to end",
        [&] { return std::ranges::none_of(workers_, &harness::child_process::running); });
  return board_->timed;
}

void crew::start(std::string_view role, std::span<seat> seats, std::span<const place> places) {
  for (std::size_t i = 0; i < seats.size(); ++i) {
    seats[i].set_name(places[i].name);
    std::vector<std::string> command{harness::program_path("rdsd-bench-worker"),
                                     folder_.path() / "board", std::string{role},
                                     std::to_string(i)};
    harness::child_options options{.environment = places[i].environment};
    if (board_->via == carrier::rdsd_shim || board_->via == carrier::rdsd_shim_buffered) {
      command.insert(command.begin(), {harness::program_path("rdsctl"), "run", "--"});
      options.environment.merge(harness::preload_environment());
    }
    workers_.emplace_back(command, options);
  }
  await(seats, stage::ready);
}

void crew::await(std::string_view what, const std::function<bool()>& condition) {
  harness::wait_for(what, [&] {
    const bool holds = condition();
    for (auto& each : workers_) {
      if (each.running() || each.wait() == 0)
        continue;
      const auto errors = each.errors();
      throw std::runtime_error{fmt::format("a worker ended with status {}: {}", each.wait(),
                                           errors.substr(0, errors.find('\n')))};
    }
    return holds;
  });
}

void crew::await(std::span<const seat> seats, stage wanted) {
  await(wanted == stage::ready ? "the workers to start" : "the last messages", [&] {
    return std::ranges::all_of(seats, [&](const seat& each) { return each.reached >= wanted; });
  });
}

} // namespace rdsd::bench
