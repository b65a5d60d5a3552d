#pragma once

#include "actors/node_context.hpp"
#include "actors/runtime/system.hpp"
#include "tests/rdma/soft_roce.hpp"
#include "transport/rdma/receive_pool.hpp"
#include "transport/rdma/terms.hpp"
#include "transport/rdma/verbs/queue_pair.hpp"

#include <list>
#include <semaphore>
#include <thread>

/// Real RDMA drivers and link actors on a real device, with recorders in place of the actors above.
namespace rdsd::rdma::test {

/// Adds events to the real device's.
struct staged_events {
  /// The queue pair that was made last.
  ibv_qp* newest = nullptr;
  /// The next to read the device's events gets this one.
  std::optional<ibv_async_event> device_event;
  /// The next disconnection is reported as this.
  std::optional<rdma_cm_event_type> in_place_of_disconnection;
  /// The next connection request is reported as this, about its listener.
  std::optional<rdma_cm_event_type> in_place_of_request;
  /// So many attempts to make a queue pair find no memory.
  int queue_pairs_refused = 0;
};
inline staged_events staged;

/// One link as the actors above it see it.
struct seen_link {
  void take(frames_received& message);
  void take(link_news& message) const;
  void take(link_closed& message) { closures.push_back(message.cause); }

  /// Sends one datagram of any size, as fragments in packets of their own if need be.
  void send(const std::string& payload);

  greeted_link info;
  connection_actor connection;
  std::vector<std::string> datagrams;
  std::vector<failure> closures;
  sequence next_number = 1;
};

/// A driver with its node context. It adopts every link, and opens one connection on it.
struct test_node {
  test_node(rt::loop& loop, ip_address own, std::size_t memory_bytes, bool shares_receives);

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

  /// For the nodes that are added from now on.
  bool shares_receives = true;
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
  /// Returns whether the other end's device took it. The loop stands still meanwhile.
  bool send_hello_and_wait();

private:
  void wait_for_event();

  link_rig& rig_;
  hello greeting_;
  std::shared_ptr<cm_id> id_;
  std::shared_ptr<queue_pair> queue_;
  std::shared_ptr<receive_pool> ring_;
  std::uint32_t packets_sent_ = 0;
};

} // namespace rdsd::rdma::test
