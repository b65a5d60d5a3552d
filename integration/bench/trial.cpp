#include "integration/bench/trial.hpp"

#include "integration/harness/steady_stream.hpp"

#include <algorithm>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

namespace rdsd::bench {
namespace {

using harness::child_process;

/// Opens the server's port if given 0, and otherwise a client's port to the one with that number.
using port_opener = std::function<std::unique_ptr<message_port>(std::uint16_t)>;

void finish_and_print(message_port& port, const figures& measured) {
  port.finish();
  for (const double each : measured)
    std::cout << each << '\n';
}

/// Throws if it has failed.
bool has_finished(child_process& process) {
  if (process.running())
    return false;
  if (process.wait() != 0)
    throw std::runtime_error{"a process of the benchmark failed"};
  return true;
}

/// The server prints its port number, and then either process prints the figures.
figures try_pair(const workload& work, const port_opener& open) {
  child_process server{"server", [&] {
                         const auto port = open(0);
                         std::cout << port->number() << '\n' << std::flush;
                         finish_and_print(*port, act_as_server(work, *port));
                       }};
  harness::wait_for("the server", [&] { return has_finished(server) || !server.output().empty(); });
  const auto number = static_cast<std::uint16_t>(std::stoul(server.output()));
  child_process client{"client", [&] {
                         const auto port = open(number);
                         finish_and_print(*port, act_as_client(work, *port));
                       }};
  harness::wait_for(
      "the run to end",
      [&] {
        const bool client_done = has_finished(client);
        return has_finished(server) && client_done;
      },
      harness::patience() + std::chrono::ceil<std::chrono::milliseconds>(work.duration * 2));

  std::istringstream printed{server.output() + client.output()};
  return {std::next(std::istream_iterator<double>{printed}), std::istream_iterator<double>{}};
}

figures try_between(const harness::node& near, const harness::node& far, const workload& work) {
  return try_pair(work, [&](std::uint16_t server) {
    return server == 0 ? open_rdsd(far, std::nullopt) : open_rdsd(near, far.at(server));
  });
}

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

  const auto start = std::chrono::steady_clock::now();
  victim.launch();
  probe_receiver.receive();
  return {
      std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count()};
}

} // namespace

figures try_sender_restart(const workload& work) {
  return try_restart(work, true);
}

figures try_receiver_restart(const workload& work) {
  return try_restart(work, false);
}

figures try_flood(const workload& work) {
  constexpr int flooders = 16;
  const harness::node near;
  const harness::node far;
  const double undisturbed = try_between(near, far, work).at(0);

  const endpoint port = far.at(4000);
  child_process reader{"reader", [&] {
                         const harness::client socket{far, port};
                         ::raise(SIGSTOP);
                       }};
  reader.await_pause();
  std::deque<child_process> flood;
  for (int i = 0; i < flooders; ++i)
    flood.emplace_back("flooder", [&] {
      const auto out = open_rdsd(near, port);
      for (const std::vector<std::byte> message(work.message_bytes);;)
        out->send(message);
    });
  far.await_column("sockets", "congested", {"true"});
  const double disturbed = try_between(near, far, work).at(0);
  if (std::ranges::any_of(flood, has_finished))
    throw std::runtime_error{"the flood ended early"};
  const auto peak = [](const harness::node& of) {
    return static_cast<double>(harness::memory_bytes(of.process().pid(), "VmHWM"));
  };
  return {100 * disturbed / undisturbed, peak(far), peak(near)};
}

figures try_rdsd(const workload& work) {
  harness::node near;
  harness::node far;
  auto measured = try_between(near, far, work);
  near.stop();
  far.stop();
  return measured;
}

figures try_zeromq(const workload& work) {
  const auto address = harness::fresh_loopback_address();
  return try_pair(work,
                  [&](std::uint16_t server) { return open_zeromq(work.kind, {address, server}); });
}

} // namespace rdsd::bench
