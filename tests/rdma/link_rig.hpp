#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/system.hpp"
#include "tests/rdma/soft_roce.hpp"
#include "transport/rdma/packet_pipe.hpp"
#include "transport/rdma/queue_pair.hpp"

#include <list>
#include <semaphore>
#include <thread>

/// Real RDMA drivers and link actors on a real device, with recorders in place of the actors above.
namespace rdsd::rdma::test {

/// One link as the actors above it see it.
struct seen_link {
  void take(frames_received& message);
  void take(link_closed& message) { closures.push_back(message.cause); }

  /// Sends one datagram of any size, as fragments in packets of their own if need be.
  void send(const std::string& payload);

  greeted_link info;
  std::vector<std::string> datagrams;
  std::vector<failure> closures;
  sequence next_number = 1;
};

/// A driver with its node context. It adopts every link, and opens one connection on it.
struct test_node {
  test_node(rt::loop& loop, ip_address own, std::size_t memory_bytes);

  void take(link_greeted& message);
  void take(dial_ended& message) { dial_result = message.cause; }

  rt::loop& home;
  ip_address address;
  node_context context;
  std::unique_ptr<link_driver> driver;
  std::deque<seen_link> links;
  std::optional<failure> dial_result;
};

/// The loop has a thread, which runs only while the test's thread waits in `run_until`.
class link_rig {
public:
  link_rig();
  ~link_rig();

  /// It listens on its address.
  test_node& add_node(ip_address address, std::size_t memory_bytes = std::size_t{2} << 20);
  /// Returns how it ended, with code 0 if there is a link.
  failure dial(test_node& dialer, const ip_address& to);
  /// Dials, and returns the new link at each end.
  std::pair<seen_link&, seen_link&> connect(test_node& dialer, test_node& listener);

  /// Throws if `condition` does not come true.
  void run_until(const std::function<bool()>& condition);
  /// Runs actors and polls queues, but looks at no descriptor.
  void poll_until(const std::function<bool()>& condition);

  rt::system actors;
  rt::loop& home = actors.at();

private:
  void check_on_loop();

  std::list<test_node> nodes_;
  std::function<bool()> may_pause_;
  std::binary_semaphore loop_turn_{0};
  std::binary_semaphore test_turn_{0};
  rt::timer tick_{home, [this] { check_on_loop(); }};
  std::thread thread_;
};

/// A dialer made of the bare verbs wrappers, which sends whatever bytes the test likes and never
/// refills its ring.
class raw_peer {
public:
  /// Returns once the answer to its request waits to be read.
  raw_peer(link_rig& rig, const ip_address& from, const ip_address& to,
           byte_view private_data = encode(terms{8, buffer_bytes}));

  /// Reading an acceptance is what confirms the connection to the other end.
  cm_event next_event();
  /// At most `max_inline_bytes`.
  void send_fragment(byte_view bytes);
  void send_packet(byte_view bytes);
  void send_hello();

private:
  void wait_for_event();

  link_rig& rig_;
  hello greeting_;
  device_set devices_;
  std::shared_ptr<cm_id> id_;
  std::shared_ptr<queue_pair> queue_;
  std::optional<receive_ring> ring_;
  std::uint32_t packets_sent_ = 0;
};

} // namespace rdsd::rdma::test
