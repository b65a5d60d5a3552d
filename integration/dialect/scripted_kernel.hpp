#pragma once

#include "integration/harness/background.hpp"
#include "integration/harness/programs.hpp"
#include "integration/harness/traffic.hpp"
#include "integration/harness/wait.hpp"

#include <gmock/gmock.h>

/// Stages what a real kernel cannot be made to do on cue. integration/kernel has the real one.
namespace rdsd::harness {

inline constexpr std::uint8_t map_flag = 0x01;
inline constexpr std::uint8_t retransmitted_flag = 0x04;

/// It shares no code with the node's own encoding.
struct kernel_message {
  std::uint64_t number = 0;
  std::uint16_t from = 0;
  std::uint16_t to = 0;
  std::string payload;
  std::uint8_t flags = 0;
  std::string extensions;

  static kernel_message map_of(const std::vector<std::uint16_t>& congested_ports);
  std::string bytes() const;

  bool is_map() const { return flags == map_flag; }
  bool is_data() const { return from != 0 && to != 0; }
  bool is_ping() const { return from > 1 && to == 0; }
  bool is_probe() const { return from == 1 && to == 0; }
  bool is_probe_answer() const { return from == 0 && to == 1; }
  bool shows_congested(std::uint16_t port) const;
};

/// One TCP connection, at the kernel's end.
class kernel_wire {
public:
  explicit kernel_wire(unique_fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  void write(std::string_view bytes) const;
  /// Waits until the node's TCP has acknowledged all of it, which is when Linux frees a message.
  void await_tcp_ack() const;
  /// Leaves out the node's hello, as Linux does. Empty once the node has ended its output.
  std::optional<kernel_message> read() const;
  void reset();
  void close() { socket_ = {}; }

private:
  std::optional<std::string> read_bytes(std::size_t count) const;

  unique_fd socket_;
};

/// The far end of one connection. It filters what it reads by Linux's rule, so a wrong number or
/// flag shows as a datagram that is lost or comes twice.
class scripted_kernel {
public:
  scripted_kernel(const ip_address& own, const ip_address& node);

  endpoint at(std::uint16_t port) const { return {own_, port}; }
  /// These two begin with an empty map.
  kernel_wire call() const;
  kernel_wire answer() const;
  /// These two do not.
  kernel_wire connect() const;
  kernel_wire accept() const;

  /// The next message of the kernel's own.
  kernel_message next(std::uint16_t from, std::uint16_t to, std::string payload = "");
  void send(const kernel_wire& wire, std::uint16_t from, std::uint16_t to, std::string payload);
  void pong(const kernel_wire& wire, const kernel_message& ping) { send(wire, 0, ping.from, ""); }

  /// Reads up to a message that is `wanted`, and throws if the link ends first.
  kernel_message read_until(const kernel_wire& wire,
                            const std::function<bool(const kernel_message&)>& wanted);
  /// Reads until `count` datagrams in all have been delivered, and answers the ping behind them.
  void take_and_prove(const kernel_wire& wire, std::size_t count);
  /// Answers pings until the node ends its output.
  void serve_to_the_end(const kernel_wire& wire);

  /// All that was read but maps, and the payloads that Linux would have given to its sockets.
  std::vector<kernel_message> heard;
  std::vector<std::string> delivered;

private:
  std::optional<kernel_message> read(const kernel_wire& wire);

  ip_address own_;
  ip_address node_;
  unique_fd listener_;
  std::uint64_t next_sent_ = 1;
  std::uint64_t next_expected_ = 0;
};

/// A node with a socket, and a kernel at a lower or a higher address.
template <bool KernelIsLower>
struct beside_kernel : testing::Test {
  static constexpr std::uint16_t our_port = 4000;
  static constexpr std::uint16_t its_port = 5000;

  /// The link that the lower side opens.
  kernel_wire link_up() {
    if (KernelIsLower)
      return kernel.call();
    kernel.connect().close();
    return kernel.answer();
  }

  const std::pair<ip_address, ip_address> ends = std::minmax(
      {fresh_loopback_address(), fresh_loopback_address()}, [](const auto& a, const auto& b) {
        return KernelIsLower ? a.bytes < b.bytes : b.bytes < a.bytes;
      });
  scripted_kernel kernel{ends.first, ends.second};
  node home{{.addresses = {ends.second}}};
  client socket{home, our_port};
};

using lower_kernel = beside_kernel<true>;
using higher_kernel = beside_kernel<false>;

} // namespace rdsd::harness
