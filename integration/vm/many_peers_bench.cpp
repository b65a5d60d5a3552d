#include "integration/harness/cluster.hpp"
#include "integration/vm/benchmark.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include <thread>

// One node and up to 64 peers, all real daemons with default settings, exchange datagrams in both
// directions at once. It reports the memory that the node has registered, and fails unless every
// peer got through over RDMA, and 64 took at most twice the receive memory of 4, even while all
// their links were replaced. `./run bench rdma` starts it in the virtual machine.
namespace rdsd::harness {
namespace {

constexpr size_mix sizes{64 << 10, 64 << 10};
constexpr std::size_t rounds = 4;
constexpr std::size_t buffer_kib = 16;

void exchange(numbered_client& hub, std::deque<numbered_client>& peers) {
  const auto hub_name = hub.name();
  background receiving{[&] { hub.receive_next(rounds * peers.size()); }};
  for (std::size_t round = 0; round < rounds; ++round) {
    for (auto& each : peers) {
      each.send_next(hub_name);
      hub.send_next(each.name());
    }
  }
  for (auto& each : peers)
    each.receive_next(rounds);
  receiving.finish();
}

std::uint64_t receive_kib(const node& daemon) {
  const auto counters = daemon.status().at("counters");
  return buffer_kib * (counters.at("rdma_receive_buffers_added").get<std::uint64_t>() -
                       counters.at("rdma_receive_buffers_removed").get<std::uint64_t>());
}

/// Prints the most that was seen during an exchange, and returns that of receive memory.
std::uint64_t report(const std::string& row, const node& home, numbered_client& hub,
                     std::deque<numbered_client>& peers) {
  std::uint64_t most_kib = 0;
  std::size_t most_pinned = 0;
  background exchanging{[&] { exchange(hub, peers); }};
  for (bool has_ended = false; !has_ended;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    has_ended = exchanging.has_ended();
    most_kib = std::max(most_kib, receive_kib(home));
    most_pinned = std::max(most_pinned, memory_bytes(home.process().pid(), "VmPin"));
  }
  exchanging.finish();
  wait_for("every peer to have one link, over RDMA", [&] {
    return home.link_transports() == std::vector<std::string>(peers.size(), "rdma");
  });
  fmt::print("| {} | {} KiB | {} KiB |\n", row, most_kib, most_pinned >> 10);
  std::fflush(stdout);
  return most_kib;
}

void report_all() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_MEMLOCK, &limit), "cannot read the locked-memory limit");
  fmt::print("As user {}, who may lock {} KiB.\n\n| Peers | Receive buffers | All pinned memory "
             "|\n|---|---|---|\n",
             getuid(), limit.rlim_max >> 10);
  const auto addresses = ipv4_test_addresses(65);
  cluster nodes{1};
  numbered_client hub{nodes[0], sizes};
  std::deque<numbered_client> peers;
  std::vector<std::uint64_t> kib;
  for (const std::size_t count : {4U, 64U}) {
    while (peers.size() < count) {
      auto& added = nodes.add(addresses.at(peers.size() + 1));
      added.start();
      peers.emplace_back(added, sizes);
    }
    kib.push_back(report(std::to_string(count), nodes[0], hub, peers));
  }
  nodes[0].reset_links();
  kib.push_back(report("64, after a reset of all links", nodes[0], hub, peers));
  if (std::ranges::max(kib) > 2 * kib.front())
    throw std::runtime_error{"64 peers took more than twice the receive memory of 4"};
}

} // namespace
} // namespace rdsd::harness

int main() {
  return rdsd::harness::run_benchmark("rdsd-rdma-peers", rdsd::harness::report_all);
}
