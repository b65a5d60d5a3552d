#pragma once

#include "cli/common/deadline.hpp"
#include "cli/rds-send/tally.hpp"

#include <rdsd/socket.hpp>

namespace rdsd::cli {

/// Sends datagrams to one destination and follows each to its outcome. It halts, and sends no
/// more, once it learns of a failed datagram, loses its socket, catches a signal, or has waited
/// for `patience` without any outcome.
class sender {
public:
  /// `socket` must be connected.
  sender(rds::socket socket, std::chrono::milliseconds patience);

  /// Waits for room. False if it has halted, and the datagram counts as not sent.
  bool send(std::span<const rds::const_buffer> parts);
  bool send(std::string_view payload) { return send(rds::gather(payload)); }

  /// Waits until `fd` is readable. False if it is not, and the sender has halted.
  [[nodiscard]] bool await_input(int fd);

  /// Waits until every datagram has its outcome. Those that keep it waiting too long are cancelled,
  /// so that they do not arrive long after they were reported as failed.
  void settle();

  /// After `settle`: a last datagram, whose fate nobody follows.
  void send_farewell(rds::const_buffer payload);

  /// After `settle`: why it halted and what was not acknowledged, as far as either applies.
  std::vector<std::string> complaints() const;

private:
  bool has_halted() const { return halt_cause_ || tally_.any_failed(); }
  /// Returns after any news. True if `input_fd` is readable.
  bool await_news(int input_fd, rds::timeout limit);
  void await_destination();
  void halt_if_out_of_patience();
  void take_events();
  void lose_socket();

  rds::socket socket_;
  rds::endpoint destination_ = socket_.remote_endpoint();
  int event_fd_ = socket_.enable_events();
  std::size_t send_buffer_bytes_ = socket_.send_buffer_bytes();
  tally tally_;
  /// Restarts with each outcome, and when a datagram finds none before it outstanding.
  deadline patience_;
  /// Set if it has halted for any other reason than a failed datagram.
  std::optional<std::string> halt_cause_;
};

} // namespace rdsd::cli
