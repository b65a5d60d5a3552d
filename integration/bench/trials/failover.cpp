// Runs in which the rail under a stream dies.
#include "integration/bench/trials/trials.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/traffic.hpp"
#include "integration/harness/two_hosts.hpp"

#include <thread>

namespace rdsd::bench {
namespace {

using harness::two_hosts;
using moment = std::chrono::steady_clock;

figures try_fault(const workload& work, const std::function<void(const two_hosts&)>& strike) {
  if (!two_hosts::is_available())
    throw unavailable{"it takes root, ip, ss and nft"};
  const two_hosts net;
  const harness::node near{net.options(0)};
  const harness::node far{net.options(1)};
  const harness::size_mix sizes{work.message_bytes, work.message_bytes};
  harness::numbered_client sender{near, sizes};
  harness::numbered_client receiver{far, sizes};
  const auto to = receiver.name();

  std::atomic<bool> is_measuring{false};
  std::atomic<bool> is_ending{false};
  std::atomic<std::size_t> total{SIZE_MAX};
  moment::duration longest{};
  {
    const harness::background receiving{[&] {
      auto last = moment::now();
      for (std::size_t received = 0; received < total; ++received) {
        receiver.receive_next();
        const auto before = std::exchange(last, moment::now());
        if (is_measuring)
          longest = std::max(longest, last - before);
      }
    }};
    const harness::background sending{[&] {
      while (!is_ending)
        sender.send_next(to);
      total = sender.sent_to(to) + 1;
      sender.send_next(to);
    }};
    const std::shared_ptr<void> end_stream{nullptr, [&](void*) { is_ending = true; }};
    for (const auto* each : {&near, &far})
      each->await_column("links", "state", {"active", "standby"});
    std::this_thread::sleep_for(work.duration / 5);
    is_measuring = true;
    strike(net);
    near.await_counter("failovers", 1);
    // Until what was sent after the failover has arrived.
    const auto backlog = sender.backlog(to);
    harness::wait_for("the stream to go on", [&] {
      return sender.backlog(to).acknowledged > backlog.acknowledged + backlog.datagrams;
    });
  }
  if (sender.flush() != 0 || sender.backlog(to).acknowledged != total || receiver.try_receive())
    throw std::runtime_error{"the stream did not arrive exactly once"};
  return {{metrics::pause.key, std::chrono::duration<double, std::milli>{longest}.count()}};
}

} // namespace

figures try_black_hole(const workload& work, const setup& /*how*/) {
  return try_fault(work, [](const two_hosts& net) {
    net.deafen(1, 0);
    net.deafen(0, 0);
  });
}

figures try_rail_reset(const workload& work, const setup& /*how*/) {
  return try_fault(work, [](const two_hosts& net) { net.reset(0); });
}

} // namespace rdsd::bench
