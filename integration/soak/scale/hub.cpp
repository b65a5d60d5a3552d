#include "integration/soak/scale/hub.hpp"

#include "api/control/admin.hpp"
#include "integration/harness/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <set>

namespace rdsd::soak {
namespace {

double kib_of(pid_t process, const char* figure) {
  return static_cast<double>(harness::memory_bytes(process, figure)) / 1024;
}

void exchange_datagrams(const harness::client& one, const harness::client& other) {
  for (const auto& [from, to] : {std::pair{&one, &other}, {&other, &one}}) {
    for (const std::size_t size : {64U, 65536U}) {
      const std::string payload(size, 'x');
      from->send(to->name(), payload);
      if (to->receive().payload != payload || from->flush() != 0)
        throw std::runtime_error{"a datagram between a hub and its peer did not get through"};
    }
  }
}

/// Says so, and stops until the parent wants the next step.
void end_step(std::string_view word) {
  std::cout << word << std::flush;
  harness::checked(::raise(SIGSTOP), "cannot stop");
}

} // namespace

hub::hub(const std::vector<std::string>& flags)
    : node_({.flags = flags}), partner_({.flags = flags}) {
  exchange_datagrams(caller_, callee_);
}

step_cost hub::meet(std::span<const harness::node* const> peers) {
  return cost_of([&] {
    for (const auto* each : peers) {
      exchange_datagrams(caller_, harness::client{*each});
      peers_.push_back(each->at(0));
    }
  });
}

step_cost hub::open_sockets(std::size_t count) {
  sockets_ = count;
  descriptors_without_sockets_ = harness::open_descriptors(node_.process().pid());
  return cost_of([&] {
    holder_ = std::make_unique<harness::child_process>("holder of sockets", [&] {
      std::deque<harness::client> sockets;
      while (sockets.size() < count)
        sockets.emplace_back(node_);
      end_step("opened");
      for (const auto& each : sockets) {
        each.send(partner_.at(0), {});
        each.receive();
      }
      end_step("used");
    });
    await_holder("opened");
  });
}

step_cost hub::use_sockets() {
  return cost_of([&] {
    holder_->resume();
    await_holder("used");
  });
}

step_cost hub::close_sockets() {
  return cost_of([&] {
    holder_.reset();
    // A new daemon has a few more descriptors or fewer, but each socket has at least one.
    const auto nearly_none = descriptors_without_sockets_ + std::min<std::size_t>(sockets_, 8);
    harness::wait_for("the sockets to close", [&] {
      return harness::open_descriptors(node_.process().pid()) <= nearly_none;
    });
    sockets_ = 0;
  });
}

footprint hub::holdings() const {
  const pid_t daemon = node_.process().pid();
  return {kib_of(daemon, "VmRSS"), kib_of(daemon, "VmPTE")};
}

double hub::keepers_kib() const {
  double sum = 0;
  for (const pid_t each : node_.keepers())
    sum += kib_of(each, "RssAnon") + kib_of(each, "RssShmem");
  return sum;
}

seconds hub::time_status() const {
  const harness::daemon_choice choice{node_.socket_path()};
  const auto start = clock::now();
  harness::value_of(control::fetch_status());
  return clock::now() - start;
}

hub::restart_times hub::restart() {
  node_.kill();
  caller_.send(callee_.name(), "first");
  for (const auto& each : peers_)
    caller_.send(each, {});
  const auto start = clock::now();
  node_.start();
  callee_.receive();
  restart_times took{clock::now() - start};
  if (caller_.flush() != 0)
    throw std::runtime_error{fmt::format("after a restart, {}", rds_last_error())};
  took.all_peers = clock::now() - start;
  took.cpu = node_.cpu_time();
  for (auto left = peers_.size(); left > 0; --left)
    caller_.receive();
  return took;
}

void hub::check_crowd() const {
  const auto expect = [](std::string_view what, std::size_t found, std::size_t wanted) {
    if (found != wanted)
      throw std::runtime_error{fmt::format("a hub has {} {}, not {}", found, what, wanted)};
  };
  const auto distinct = [this](const char* list, const char* field) {
    const auto values = node_.column(list, field);
    return std::set(values.begin(), values.end()).size();
  };
  expect("nodes as peers", distinct("peers", "node_id"), peers_.size() + 1);
  expect("peers with links", distinct("links", "peer"), peers_.size() + 1);
  const auto states = node_.column("sockets", "state");
  expect("open sockets", static_cast<std::size_t>(std::ranges::count(states, "open")),
         sockets_ + 1);
}

step_cost hub::cost_of(const std::function<void()>& step) const {
  const auto before = holdings();
  const auto cpu_before = node_.cpu_time();
  step();
  const auto cpu = node_.cpu_time() - cpu_before;
  const auto after = holdings();
  return {{after.resident - before.resident, after.page_tables - before.page_tables}, cpu};
}

void hub::await_holder(std::string_view word) const {
  harness::wait_for(
      "the holder of sockets",
      [&] {
        if (!holder_->running())
          throw std::runtime_error{"the holder of sockets ended: " + holder_->errors()};
        return holder_->output().ends_with(word);
      },
      10 * harness::patience());
  holder_->await_pause();
}

} // namespace rdsd::soak
