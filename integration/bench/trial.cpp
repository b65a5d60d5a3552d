#include "integration/bench/trial.hpp"

#include <iostream>
#include <iterator>
#include <sstream>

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

} // namespace

figures try_rdsd(const workload& work) {
  harness::node near;
  harness::node far;
  auto measured = try_pair(work, [&](std::uint16_t server) {
    return server == 0 ? open_rdsd(far, std::nullopt) : open_rdsd(near, far.at(server));
  });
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
