// Runs that put daemons into one condition: idle, restarting or flooded.
#include "integration/bench/trials/meters.hpp"
#include "integration/bench/trials/trials.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/harness/verdict.hpp"

#include <algorithm>
#include <thread>

namespace rdsd::bench {
namespace {

using harness::child_process;

figures try_restart(const workload& work, bool of_sender) {
  harness::node near;
  harness::node far;
  auto& victim = of_sender ? near : far;
  const harness::size_mix sizes{work.message_bytes, work.message_bytes};
  harness::numbered_client sender{near, sizes};
  harness::numbered_client receiver{far, sizes};
  const harness::client probe_sender{near};
  const harness::client probe_receiver{far};
  const harness::steady_stream load{sender, receiver};
  load.await_progress();
  std::this_thread::sleep_for(work.duration / 5);
  victim.kill();
  probe_sender.send(probe_receiver.name(), "probe");
  std::this_thread::sleep_for(work.duration);

  const auto start = clock::now();
  victim.launch();
  probe_receiver.receive();
  return {{metrics::resume.key, 1e3 * seconds{clock::now() - start}.count()}};
}

} // namespace

figures try_idle(const workload& work, const setup& /*how*/) {
  constexpr std::size_t count = 100;
  const harness::node hub;
  const std::deque<harness::node> peers(count);
  std::deque<harness::client> sockets;
  for (const auto& peer : peers) {
    const auto& socket = sockets.emplace_back(hub);
    socket.send(peer.at(0), {});
    socket.receive();
  }
  const processes watched = processes_of(hub);
  std::this_thread::sleep_for(work.duration / 5);

  const auto start = clock::now();
  const double before = cpu_seconds(watched);
  std::this_thread::sleep_for(work.duration);
  const double share = (cpu_seconds(watched) - before) / seconds{clock::now() - start}.count();

  if (hub.column("peers", "state") != std::vector<std::string>(count, "up"))
    throw std::runtime_error{"the idle daemon did not keep its peers"};
  return {{metrics::daemon_cpu.key, 100 * share}};
}

figures try_sender_restart(const workload& work, const setup& /*how*/) {
  return try_restart(work, true);
}

figures try_receiver_restart(const workload& work, const setup& /*how*/) {
  return try_restart(work, false);
}

figures try_flood(const workload& work, const setup& /*how*/) {
  constexpr int flooders = 16;
  const harness::node near;
  const harness::node far;
  const double undisturbed = try_between(near, far, work).at(metrics::rate.key);

  const endpoint port = far.at(4000);
  child_process reader{"reader", [&] {
                         const harness::client socket{far, port};
                         ::raise(SIGSTOP);
                       }};
  reader.await_pause();
  std::deque<child_process> flood;
  for (int i = 0; i < flooders; ++i)
    flood.emplace_back("flooder", [&] {
      const harness::client socket{near};
      socket.set_timeout(SO_SNDTIMEO, {});
      for (const std::string message(work.message_bytes, 'x');;)
        socket.send(port, message);
    });
  far.await_column("sockets", "congested", {"true"});
  const double disturbed = try_between(near, far, work).at(metrics::rate.key);
  if (!std::ranges::all_of(flood, &child_process::running))
    throw std::runtime_error{"the flood ended early"};
  const auto peak = [](const harness::node& of) {
    return static_cast<double>(harness::memory_bytes(of.process().pid(), "VmHWM"));
  };
  return {{metrics::other_port.key, 100 * disturbed / undisturbed},
          {metrics::receiver_memory.key, peak(far)},
          {metrics::sender_memory.key, peak(near)}};
}

} // namespace rdsd::bench
