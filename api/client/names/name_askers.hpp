#pragma once

#include "api/control/daemon_connection.hpp"
#include "api/control/name_search.hpp"
#include "api/control/simulation.hpp"

#include <map>

namespace rdsd::client {

/// For whom a lookup is made.
struct lookup_origin {
  /// As RDSD_PARTITION takes it. Empty for what any new socket gets.
  std::string partition;
  /// Empty to find a node as `rds_socket` does.
  std::string daemon_path;
  /// Where the caller's socket is bound, which may be a wildcard.
  std::optional<ip_address> source;
};

/// Asks from sockets of its own, so that the caller's sees nothing of a lookup.
class private_asker final : public control::name_asker {
public:
  private_asker(lookup_origin origin, bool uses_sidr)
      : origin_(std::move(origin)), uses_sidr_(uses_sidr) {}
  private_asker(const private_asker&) = delete;
  private_asker& operator=(const private_asker&) = delete;
  ~private_asker() override;

  result<name_answer> ask(const ip_address& host, const std::string& name,
                          time_point until) override;
  result<> pause(time_point until) override;
  time_point now() const override { return control::library_time(); }

private:
  result<int> socket_for(const ip_address& host, time_point until);
  result<> prepare(int fd, const ip_address& source) const;
  result<name_answer> ask_over_link(int fd, const ip_address& host, const std::string& name,
                                    time_point until) const;
  result<name_answer> ask_over_sidr(int fd, const ip_address& host, const std::string& name,
                                    time_point until) const;
  /// ETIMEDOUT if the daemon is frozen, or its successor is still awaited, at `until`.
  result<control::answer> ask_own_node(const control::request& question, int shown,
                                       std::string_view body, time_point until) const;

  lookup_origin origin_;
  bool uses_sidr_;
  /// By the address that each is bound to.
  std::map<ip_address, int> sockets_;
};

} // namespace rdsd::client
