#pragma once

#include "integration/harness/background.hpp"
#include "integration/harness/client.hpp"
#include "integration/kernel/machine.hpp"

#include <linux/rds.h>

namespace rdsd::harness {

struct socket_options {
  int send_buffer = 2 << 20;
  int receive_buffer = 4 << 20;
  std::uint8_t tos = 0;
  /// RDS_TRANS_TCP, for a kernel's socket that is not to have the transport it would choose.
  std::optional<int> kernel_transport;
};

/// A bound socket of rdsd, or without a node one of the kernel. Calls that return an `int` return 0
/// or an errno value; the others throw on failure.
class test_socket {
public:
  test_socket(const partner& other, const node* home, const endpoint& where,
              const socket_options& options);

  int fd() const { return of_rdsd_ ? of_rdsd_->fd() : of_kernel_.get(); }
  /// Only rdsd has this.
  [[nodiscard]] int flush(int timeout_ms = patience_ms()) const {
    return of_rdsd_.value().flush(timeout_ms);
  }

  [[nodiscard]] int try_send(const endpoint& to, std::string_view payload) const;
  void send(const endpoint& to, std::string_view payload) const;
  /// Sleeps in the call itself, where the kernel waits for its probe's answer.
  void send_blocking(const endpoint& to, std::string_view payload) const;
  std::optional<received_datagram> try_receive() const;
  received_datagram receive() const;

private:
  int send_with(int flags, const endpoint& to, std::string_view payload) const;

  const partner& other_;
  std::optional<client> of_rdsd_;
  unique_fd of_kernel_;
};

/// Keeps numbered datagrams of many sizes going to the partner's stream, and checks those from it.
/// Both sides make the same calls.
class two_way_stream {
public:
  two_way_stream(const partner& other, test_socket socket, const endpoint& to);
  ~two_way_stream() { is_sending_ = is_receiving_ = false; }
  two_way_stream(const two_way_stream&) = delete;
  two_way_stream& operator=(const two_way_stream&) = delete;

  /// Returns once datagrams that were sent after the call have arrived at both ends.
  void await_progress();
  /// Stops sending, and waits for the last datagram. Throws if any was damaged, or came twice or
  /// out of order. Returns how many never came.
  [[nodiscard]] std::uint64_t finish();

private:
  void send_all();
  void receive_all();
  void await_number(std::uint64_t number);

  const partner& other_;
  test_socket socket_;
  endpoint to_;
  std::atomic<std::uint64_t> sent_{0};
  std::atomic<std::uint64_t> last_received_{0};
  std::uint64_t lost_ = 0;
  std::atomic<bool> is_sending_{true};
  std::atomic<bool> is_receiving_{true};
  background sender_{[this] { send_all(); }};
  background receiver_{[this] { receive_all(); }};
};

} // namespace rdsd::harness
