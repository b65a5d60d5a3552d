// Runs in which traffic classes meet on a link that is too slow for them all.
#include "integration/bench/percentile.hpp"
#include "integration/bench/trials/trials.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/client.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/harness/two_hosts.hpp"
#include "integration/harness/verdict.hpp"

#include <linux/rds.h>
#include <linux/sockios.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <thread>
#include <utility>

namespace rdsd::bench {
namespace {

using namespace std::chrono_literals;
using instant = std::chrono::steady_clock::time_point;

/// Two nodes, with a token bucket each way on the cable between them.
class slow_link {
public:
  explicit slow_link(const setup& how) : near_(options(0, how)), far_(options(1, how)) {
    const auto rate = harness::variable("RDSD_BENCH_LINK_RATE").value_or("200mbit");
    for (const std::size_t host : {0U, 1U})
      net_.run(host, "tc qdisc add dev rail0 root tbf rate " + rate + " burst 128kb latency 50ms");
  }

  const harness::node& near() const { return near_; }
  const harness::node& far() const { return far_; }

private:
  harness::node_options options(std::size_t host, const setup& how) const {
    auto chosen =
        net_.options(host, how.has_key ? keys_.flags(how.daemon_flags) : how.daemon_flags);
    chosen.addresses.resize(1);
    return chosen;
  }

  harness::two_hosts net_;
  harness::key_file keys_;
  harness::node near_;
  harness::node far_;
};

void require_slow_link() {
  if (!harness::two_hosts::is_available())
    throw unavailable{"it takes root, ip, tc, ss and nft"};
}

/// As a program does that sets its type of service: without such a class it is in the default one.
harness::client socket_with_tos(const harness::node& home, std::uint8_t tos) {
  harness::client made{home};
  harness::checked(rds_ioctl(made.fd(), SIOCRDSSETTOS, &tos), "cannot set the TOS");
  return made;
}

/// Sends numbered datagrams across as fast as it may, and checks them as they arrive.
class greedy_flow {
public:
  greedy_flow(const slow_link& link, std::uint8_t tos, std::size_t size)
      : sender_(socket_with_tos(link.near(), tos)), receiver_(link.far()), size_(size) {
    // Two of the longest datagrams fit in the sender's share, so that the link is never idle.
    const int buffer = size > (1U << 20) ? RDSD_MAX_BUFFER : 4 << 20;
    sender_.set_option(SOL_SOCKET, SO_SNDBUF, buffer);
    receiver_.set_option(SOL_SOCKET, SO_RCVBUF, RDSD_MAX_BUFFER);
    sender_.set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
    sender_.set_timeout(SO_SNDTIMEO, 20ms);
    receiver_.set_timeout(SO_RCVTIMEO, 20ms);
    sending_.emplace([this] { send_all(); });
    receiving_.emplace([this] { receive_all(); });
  }
  ~greedy_flow() { is_ending_ = true; }
  greedy_flow(const greedy_flow&) = delete;
  greedy_flow& operator=(const greedy_flow&) = delete;

  bool has_begun() const { return sent_ != 0; }
  std::uint64_t bytes_received() const { return received_ * size_; }

  /// What is still on its way is given up.
  void finish() {
    is_ending_ = true;
    sending_->finish();
    receiving_->finish();
  }

private:
  static bool is_done(long returned, const char* call) {
    return (returned < 0 && errno == ETIMEDOUT) ? false : harness::checked(returned, call) >= 0;
  }

  void send_all() {
    const auto to = receiver_.name().to_socket_address();
    std::vector<char> payload(size_);
    while (!is_ending_) {
      const std::uint64_t number = sent_;
      std::memcpy(payload.data(), &number, sizeof number);
      std::memcpy(&payload[size_ - sizeof number], &number, sizeof number);
      if (is_done(rds_sendto(sender_.fd(), payload.data(), size_, 0, to.get(), to.length), "send"))
        ++sent_;
    }
  }

  void receive_all() {
    std::vector<char> payload(size_ + 1);
    while (!is_ending_) {
      const auto size = rds_recv(receiver_.fd(), payload.data(), payload.size(), 0);
      if (!is_done(size, "receive"))
        continue;
      const std::uint64_t number = received_++;
      if (std::cmp_not_equal(size, size_) ||
          std::memcmp(payload.data(), &number, sizeof number) != 0 ||
          std::memcmp(&payload[size_ - sizeof number], &number, sizeof number) != 0)
        throw std::runtime_error{"a datagram was lost, repeated or damaged"};
    }
  }

  harness::client sender_;
  harness::client receiver_;
  std::size_t size_;
  std::atomic<std::uint64_t> sent_{0};
  std::atomic<std::uint64_t> received_{0};
  std::atomic<bool> is_ending_{false};
  std::optional<harness::background> sending_;
  std::optional<harness::background> receiving_;
};

double bits_per_second(std::uint64_t bytes, seconds taken) {
  return 8 * static_cast<double>(bytes) / taken.count();
}

} // namespace

figures try_class_shares(const workload& work, const setup& how) {
  require_slow_link();
  const slow_link link{how};
  std::list<greedy_flow> flows;
  double all_weights = 0;
  for (const auto& [tos, weight, size] : weighted_flows) {
    flows.emplace_back(link, tos, size);
    all_weights += weight;
  }
  const auto received = [&flows] {
    std::vector<std::uint64_t> bytes(flows.size());
    std::ranges::transform(flows, bytes.begin(), &greedy_flow::bytes_received);
    return bytes;
  };
  harness::wait_for("all flows", [&] { return std::ranges::min(received()) != 0; });
  std::this_thread::sleep_for(work.duration / 5);
  const auto before = received();
  const auto began = instant::clock::now();
  std::this_thread::sleep_for(work.duration);
  harness::wait_for("any flow", [&] { return received() != before; });
  auto moved = received();
  const seconds taken = instant::clock::now() - began;
  std::ranges::for_each(flows, &greedy_flow::finish);

  std::uint64_t total = 0;
  for (std::size_t i = 0; i < moved.size(); ++i)
    total += moved[i] -= before[i];
  double worst = 0;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    const double due = static_cast<double>(total) * weighted_flows.at(i).weight / all_weights;
    worst = std::max(worst, std::abs(static_cast<double>(moved[i]) / due - 1));
  }
  return {{metrics::share_error.key, 100 * worst},
          {metrics::carried.key, bits_per_second(total, taken)}};
}

figures try_priority_ping(const workload& work, const setup& how) {
  require_slow_link();
  const slow_link link{how};
  const auto pinger = socket_with_tos(link.near(), pinging_tos);
  const auto node = link.far().at(0);
  pinger.send(node, "");
  pinger.receive();
  greedy_flow bulk{link, 0, work.message_bytes};
  harness::wait_for("the bulk flow", [&] { return bulk.has_begun(); });
  const auto began = instant::clock::now();
  std::this_thread::sleep_for(work.duration / 5);

  // Pings do not wait for each other, so a stall counts against every one that it delays.
  const std::chrono::nanoseconds interval{1'000'000'000 / work.messages_per_second};
  const auto count = static_cast<std::size_t>(work.duration / interval) + 1;
  std::vector<instant> sent(count);
  std::vector<instant> answered(count);
  harness::background listening{[&] {
    for (auto& each : answered) {
      pinger.receive();
      each = instant::clock::now();
    }
  }};
  auto due = instant::clock::now();
  for (auto& each : sent) {
    std::this_thread::sleep_until(due += interval);
    each = instant::clock::now();
    pinger.send(node, "");
  }
  listening.finish();
  harness::wait_for("one more datagram of the bulk flow",
                    [&, before = bulk.bytes_received()] { return bulk.bytes_received() > before; });
  const auto carried = bits_per_second(bulk.bytes_received(), instant::clock::now() - began);
  bulk.finish();

  std::vector<double> trips(count);
  std::ranges::transform(answered, sent, trips.begin(), [](instant end, instant start) {
    return std::chrono::duration<double, std::micro>{end - start}.count();
  });
  return {{metrics::p50.key, percentile(trips, 0.5)},
          {metrics::p99.key, percentile(trips, 0.99)},
          {metrics::carried.key, carried}};
}

} // namespace rdsd::bench
