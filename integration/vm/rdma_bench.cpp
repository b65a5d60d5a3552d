#include "integration/harness/cluster.hpp"
#include "integration/vm/benchmark.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

// Streams datagrams through rdsd and through the kernel's RDS over one Soft-RoCE device, and counts
// what each asks of it. `./run bench rdma` starts it in the virtual machine.
namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using rdma::test::device_counter;
using rdma::test::rdma_address;

constexpr std::size_t runs = 5;
constexpr auto run_time = 700ms;
/// In a datagram's number.
constexpr std::uint64_t is_last = std::uint64_t{1} << 63;

/// Two bound sockets, and the calls that go with them.
struct path {
  int sender = -1;
  int receiver = -1;
  endpoint to;
  decltype(&rds_sendto) send = nullptr;
  decltype(&rds_recvfrom) receive = nullptr;
};

/// What all runs of one system and size came to.
struct tally {
  double median_rate() {
    std::ranges::sort(rates);
    return rates.at(rates.size() / 2);
  }

  std::vector<double> rates;
  double datagrams = 0;
  /// By the device's count, in both directions.
  double work_requests = 0;
};

unique_fd kernel_socket(const endpoint& where) {
  unique_fd made{checked(socket(AF_RDS, SOCK_SEQPACKET, 0), "cannot open a kernel RDS socket")};
  const timeval limit{.tv_sec = 30};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    checked(setsockopt(made.get(), SOL_SOCKET, option, &limit, sizeof limit),
            "cannot set a timeout");
  const int as_rdsds = 2 << 20; // The kernel doubles it.
  for (const int option : {SO_RCVBUFFORCE, SO_SNDBUFFORCE})
    checked(setsockopt(made.get(), SOL_SOCKET, option, &as_rdsds, sizeof as_rdsds),
            "cannot size a buffer");
  auto name = where.to_socket_address();
  checked(bind(made.get(), name.get(), sizeof(sockaddr_in)), "cannot bind a kernel RDS socket");
  return made;
}

void send_for(const path& way, std::size_t size, clock::duration time) {
  std::vector<std::byte> datagram(size);
  auto to = way.to.to_socket_address();
  const auto end = clock::now() + time;
  for (std::uint64_t number = 0; (number & is_last) == 0;) {
    // The emulated clock is slow to read.
    if (++number % 16 == 0 && clock::now() >= end)
      number |= is_last;
    std::memcpy(datagram.data(), &number, sizeof number);
    checked(way.send(way.sender, datagram.data(), size, 0, to.get(), sizeof(sockaddr_in)),
            "cannot send");
  }
}

/// Checks each size and number, and returns how many there were.
std::uint64_t receive_all(const path& way, std::size_t size) {
  std::vector<std::byte> datagram(size + 1);
  for (std::uint64_t expected = 1;; ++expected) {
    const auto got =
        checked(way.receive(way.receiver, datagram.data(), datagram.size(), 0, nullptr, nullptr),
                "cannot receive");
    std::uint64_t number = 0;
    std::memcpy(&number, datagram.data(), sizeof number);
    if (static_cast<std::size_t>(got) != size || (number & ~is_last) != expected)
      throw std::runtime_error{fmt::format("datagram {} is wrong", expected)};
    if ((number & is_last) != 0)
      return expected;
  }
}

/// The kernel's wait for a congested port has no timeout, so only a signal frees a sender whose
/// receiver has given up.
std::uint64_t receive_from(const background& sending, const path& way, std::size_t size) {
  try {
    return receive_all(way, size);
  } catch (const std::exception&) {
    struct sigaction interrupt{};
    interrupt.sa_handler = [](int) {};
    ::sigaction(SIGUSR1, &interrupt, nullptr);
    wait_for("the sender to give up", [&] {
      sending.signal(SIGUSR1);
      return sending.has_ended();
    });
    throw;
  }
}

void measure(const path& way, std::size_t size, clock::duration time, tally& sum) {
  const auto before = device_counter("rdma_recvs");
  const auto start = clock::now();
  background sending{[&] { send_for(way, size, time); }};
  const auto count = static_cast<double>(receive_from(sending, way, size));
  sum.rates.push_back(count / std::chrono::duration<double>{clock::now() - start}.count());
  sending.finish();
  const auto carried = device_counter("rdma_recvs") - before;
  if (carried == 0)
    throw std::runtime_error{"the traffic did not go through the device"};
  sum.datagrams += count;
  sum.work_requests += static_cast<double>(carried);
}

std::uint64_t unready_receivers() {
  return device_counter("send_rnr_err");
}

void report(std::size_t size, const path& kernel) {
  cluster nodes{2};
  const client sender{nodes[0]};
  const client receiver{nodes[1]};
  const path rdsd{sender.fd(), receiver.fd(), receiver.name(), rds_sendto, rds_recvfrom};
  const auto counts = [&] {
    std::map<std::string, double> both;
    for (const auto& status : {nodes[0].status(), nodes[1].status()})
      for (const auto& [name, value] : status.at("counters").items())
        both[name] += value.get<double>();
    return both;
  };
  tally warm_up;
  measure(rdsd, size, run_time / 4, warm_up);
  measure(kernel, size, run_time / 4, warm_up);

  const auto before = counts();
  tally ours;
  tally theirs;
  std::uint64_t unready = 0;
  for (std::size_t i = 0; i < runs; ++i) {
    const auto earlier = unready_receivers();
    measure(rdsd, size, run_time, ours);
    unready += unready_receivers() - earlier;
    measure(kernel, size, run_time, theirs);
  }
  const auto after = counts();
  const auto spent = [&](const char* name) { return after.at(name) - before.at(name); };
  const auto zero_copy = spent("rdma_bytes_zero_copy");
  fmt::print("| {} B | {:.0f} | {:.0f} | {:.3g} | {:.3g} | {:.3g} | {:.3g} | {:.1f}% | {} |\n",
             size, ours.median_rate(), theirs.median_rate(), ours.work_requests / ours.datagrams,
             theirs.work_requests / theirs.datagrams, spent("rdma_doorbells") / ours.datagrams,
             spent("rdma_completions") / ours.datagrams,
             100 * zero_copy / (zero_copy + spent("rdma_bytes_copied")), unready);
}

void report_all() {
  output_of({"modprobe", "rds_rdma"});
  const endpoint to{rdma_address(3), 4000};
  const auto sender = kernel_socket({rdma_address(2), 4000});
  const auto receiver = kernel_socket(to);
  fmt::print(
      "EMULATED: Soft-RoCE in a machine without acceleration. Rates say nothing of adapters.\n"
      "Rates are datagrams a second, medians of {} runs. Counts are per datagram, both ends.\n\n"
      "| Size | Rate | Kernel's rate | Work requests | Kernel's | Doorbells | Completions "
      "| Not copied | Receiver not ready |\n|---|---|---|---|---|---|---|---|---|\n",
      runs);
  for (const std::size_t size : {64U, 1024U, 65536U})
    report(size, {sender.get(), receiver.get(), to, sendto, recvfrom});
}

} // namespace
} // namespace rdsd::harness

int main() {
  return rdsd::harness::run_benchmark("rdsd-rdma-bench", rdsd::harness::report_all);
}
