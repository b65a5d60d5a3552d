#include "integration/classes/packet_watch.hpp"
#include "integration/classes/support.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/traffic.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <iostream>

// Two machines with two Soft-RoCE rails between them, which integration/vm/two-rails provides. The
// far end echoes datagrams, while the near end cuts and mends the rails.
namespace rdsd::harness {
namespace {

constexpr std::uint16_t echo_port = 4000;
constexpr std::size_t near = 1;
constexpr std::size_t far = 2;

ip_address address_on(std::size_t rail, std::size_t host) {
  return address_of((rail == 0 ? "192.0.2." : "198.51.100.") + std::to_string(host));
}

/// Emulated machines that share processors stand still for longer than the usual timeouts.
node_options options_for(std::size_t host) {
  return {.addresses = {address_on(0, host), address_on(1, host)},
          .transport = "auto",
          .flags = {"--probe-timeout", "1000", "--peer-timeout", "20000"}};
}

/// Runs a shell command in which $1 is the rail's number.
std::string on_rail(std::size_t rail, const std::string& command) {
  return output_of({"sh", "-c", command, "sh", std::to_string(rail)});
}

void add_device(std::size_t rail) {
  on_rail(rail, "rdma link add rxe$1 type rxe netdev eth$1");
}

/// Silently drops what arrives and matches.
void drop(std::size_t rail, const std::string& match) {
  on_rail(
      rail,
      "tc qdisc add dev eth$1 ingress && tc filter add dev eth$1 ingress protocol ip u32 match " +
          match + " action drop");
}

void expect_no_unready_receiver(std::size_t rail) {
  EXPECT_EQ(on_rail(rail, "cd /sys/class/infiniband/rxe$1/ports/1/hw_counters && cat *_rnr_err"),
            "0\n0\n");
}

/// Keeps datagrams of many sizes going to the far end and back, and checks every echo.
class echo_stream {
public:
  explicit echo_stream(const node& home) : socket_(home) {
    wait_for("the far end's socket", [&] {
      socket_.send(to_, "hello");
      return socket_.flush() == 0;
    });
    EXPECT_EQ(socket_.receive().payload, "hello");
    running_.emplace([this] { run(); });
  }
  ~echo_stream() { ending_ = true; }
  echo_stream(const echo_stream&) = delete;
  echo_stream& operator=(const echo_stream&) = delete;

  /// Returns once datagrams that were sent after the call have come back.
  void await_progress() {
    wait_for("echoes", [this, goal = echoed_ + 2 * in_flight] {
      if (running_->has_ended())
        running_->finish();
      return echoed_ >= goal;
    });
  }

  void stop() {
    ending_ = true;
    running_->finish();
  }

  /// After `stop`.
  void dismiss_far_end() {
    socket_.send(to_, "");
    EXPECT_EQ(socket_.flush(), 0);
    EXPECT_FALSE(socket_.try_receive());
  }

private:
  static constexpr std::size_t in_flight = 32;

  static std::string payload(std::size_t number) {
    return random_bytes(number, number % 8 == 0 ? 20'000 + number % 64 * 1000 : 8 + number % 300);
  }

  void run() {
    for (std::size_t sent = 0; !ending_ || echoed_ < sent; ++echoed_) {
      while (sent == echoed_ || (!ending_ && sent < echoed_ + in_flight))
        socket_.send(to_, payload(sent++));
      if (socket_.receive().payload != payload(echoed_))
        throw std::runtime_error{"echo " + std::to_string(echoed_) + " is wrong"};
    }
  }

  client socket_;
  endpoint to_{address_on(0, far), echo_port};
  std::atomic<std::size_t> echoed_{0};
  std::atomic<bool> ending_{false};
  std::optional<background> running_;
};

struct near_end : testing::Test {
  /// Waits until traffic flows over this transport, on any rail but `lost`, and returns the rail.
  std::size_t await_traffic_over(const std::string& transport,
                                 std::optional<std::size_t> lost = {}) {
    std::size_t rail = 0;
    wait_for("traffic over " + transport, [&] {
      const auto status = home.status();
      return std::ranges::any_of(status.at("links"), [&](const nlohmann::json& link) {
        rail = link.at("local_rail") == to_string(address_on(0, near)) ? 0 : 1;
        return link.at("state") == "active" && link.at("transport") == transport && lost != rail;
      });
    });
    const auto sends = home.counter("rdma_bytes_zero_copy");
    stream.await_progress();
    if (transport == "rdma") {
      EXPECT_GT(home.counter("rdma_bytes_zero_copy"), sends);
    }
    std::cout << "over " << transport << " on rail " << rail << '\n' << std::flush;
    return rail;
  }

  void await_links(std::size_t count) const {
    wait_for(std::to_string(count) + " links",
             [&] { return home.link_transports().size() == count; });
  }

  /// The far end has no classes, so it only answers pings in this one.
  void expect_marked_rdma_packets() const {
    home.reload("class = quotes tos=5 dscp=46");
    const auto marked = socket_in(home, "quotes");
    const auto ping = [far_end = endpoint{address_on(0, far), 0}](const client& from,
                                                                  std::string_view text) {
      from.send(far_end, text);
      from.receive();
    };
    ping(marked, "");
    wait_for("the class to be on its RDMA link", [&] {
      const auto status = home.status();
      return std::ranges::any_of(status.at("links"), [](const nlohmann::json& link) {
        return link.at("dscp") == 46 && link.at("transport") == "rdma" &&
               link.at("state") == "active";
      });
    });
    packet_watch watch;
    ping(marked, "a marked ping");
    // An answer names its flow: no socket, port 0, and then the port that asked.
    const auto port = marked.name().port;
    const auto answer =
        std::string(10, '\0') + static_cast<char>(port) + static_cast<char>(port >> 8) + '\1';
    for (const auto& text : {std::string{"a marked ping"}, answer})
      EXPECT_THAT(watch.marks_of(text),
                  testing::ElementsAre(testing::Pair(testing::_, std::set{46U})));
    ping(client{home}, "a plain ping");
    EXPECT_THAT(watch.marks_of("a plain ping"),
                testing::ElementsAre(testing::Pair(testing::_, std::set{0U})));
  }

  configured_node home{"", options_for(near)};
  echo_stream stream{home};
};

TEST_F(near_end, traffic_rides_out_cut_rails_and_devices_that_come_and_go) {
  await_traffic_over("tcp");
  add_device(0);
  add_device(1);
  await_links(4);
  const auto first = await_traffic_over("rdma");

  drop(first, "u32 0 0");
  const auto second = await_traffic_over("rdma", first);
  drop(second, "ip dport 4791 0xffff");
  await_traffic_over("tcp", first);

  for (const auto rail : {first, second})
    on_rail(rail, "tc qdisc del dev eth$1 ingress");
  await_links(4);
  const auto healed = await_traffic_over("rdma");
  expect_no_unready_receiver(0);
  expect_no_unready_receiver(1);

  // Each returns only when the daemon has closed the device.
  on_rail(healed, "rdma link delete rxe$1");
  const auto last = await_traffic_over("rdma", healed);
  on_rail(last, "rdma link delete rxe$1");
  await_traffic_over("tcp");
  EXPECT_EQ(memory_bytes(home.process().pid(), "VmPin"), 0U);
  add_device(healed);
  await_traffic_over("rdma");

  stream.stop();
  expect_marked_rdma_packets();
  stream.dismiss_far_end();
  EXPECT_GE(home.counter("failovers"), 2U);
  EXPECT_TRUE(home.status().at("first_errors").contains("device_lost"));
  EXPECT_EQ(home.counter("malformed_frames") + home.counter("actor_failures"), 0U);
}

TEST(far_end, echoes_until_an_empty_datagram_comes) {
  add_device(0);
  add_device(1);
  const node home{options_for(far)};
  const client socket{home, echo_port};
  for (auto got = socket.receive(); !got.payload.empty(); got = socket.receive())
    socket.send(got.from, got.payload);
  // Its acknowledgement must get out before the machine stops.
  wait_for("the near end to leave", [&] { return home.link_transports().empty(); });
  expect_no_unready_receiver(0);
  expect_no_unready_receiver(1);
  EXPECT_EQ(home.counter("malformed_frames") + home.counter("actor_failures"), 0U);
}

} // namespace
} // namespace rdsd::harness
