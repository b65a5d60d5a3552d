#pragma once

#include "cli/common/deadline.hpp"
#include "cli/rdsctl/bench/line.hpp"

namespace rdsd::cli::bench {

/// A client's turn at a server. Every call throws if the server has gone, has found a fault, or
/// lets `patience` pass without progress.
class session {
public:
  /// Waits for the turn.
  session(rds::socket bound, const rds::endpoint& server, std::chrono::milliseconds patience);

  /// Both write a header over the start of `datagram`.
  void send(std::span<char> datagram) { request(kind::data, datagram); }
  /// Returns once it is back, and so the server has checked all that came before.
  void echo(std::span<char> datagram);

  /// A stream gets no answers, so its sender must call this now and then.
  void check();
  void finish();

private:
  void request(kind what, std::span<char> datagram);
  /// False if the server is busy.
  bool exchange(kind what, std::span<char> datagram);
  /// Throws if it is bad news. Otherwise, whether it is an answer or says "busy".
  bool is_reply(const arrival& got) const;
  /// For each slice of a wait.
  void keep_waiting(deadline& wait);
  void check_outcomes(const rds::backlog& backlog);
  [[noreturn]] void fail(int code, std::string_view predicate) const;

  line line_;
  rds::endpoint server_;
  std::chrono::milliseconds patience_;
  bool has_turn_ = false;
  std::uint64_t next_number_ = 0;
  std::uint64_t probes_ = 0;
  /// Requests that were acknowledged when a wait last looked.
  std::uint64_t acknowledged_ = 0;
};

} // namespace rdsd::cli::bench
