#pragma once

#include "cli/common/deadline.hpp"
#include "cli/rdsctl/bench/line.hpp"

#include <functional>
#include <stop_token>

namespace rdsd::cli::bench {

/// The serving side. It takes one client at a time, and checks the number of each of its requests.
class server {
public:
  using reporter = std::function<void(std::string_view)>;

  /// A client that is silent for `patience` loses its turn. `report` is told of each client.
  server(rds::socket bound, std::chrono::milliseconds patience, reporter report)
      : line_(std::move(bound)), silence_(patience), report_(std::move(report)) {}

  void run(const std::stop_token& stop = {});

private:
  struct visit {
    rds::endpoint client;
    std::uint64_t expected = 0;
    /// What `expected` was at the last review.
    std::uint64_t reviewed = 0;
    /// Datagrams to this port that had been refused before the visit.
    std::uint64_t refused = 0;
  };

  void handle(const arrival& request);
  void greet(const arrival& hello);
  void serve(const arrival& request);
  /// Ends the visit if the client has gone or fallen silent.
  void review();
  void end_visit(std::string_view how);

  line line_;
  deadline silence_;
  reporter report_;
  std::optional<visit> visit_;
};

} // namespace rdsd::cli::bench
