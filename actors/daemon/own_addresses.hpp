#pragma once

#include "actors/node_context.hpp"
#include "actors/os/machine.hpp"

#include <set>

namespace rdsd {

/// Which of the machine's addresses are this node's, and its listeners on them. They are those in
/// the settings; else, for a node on demand, those on which no other listens; else all.
class own_addresses final : public host_addresses {
public:
  explicit own_addresses(node_context& node) : node_(node) {}

  /// Listens wherever a node does from its start.
  result<> start();

  bool owns(const ip_address& address) override;
  result<ip_address> source_for(const ip_address& destination) override;
  result<> claim(const ip_address& address) override;
  std::vector<rail> survey() override;

private:
  void follow_changes();
  std::vector<rail> candidate_rails();
  /// Whether RDMA listens there, once it has tried again.
  bool listen_for_rdma(const ip_address& address);
  bool is_listed(const ip_address& address) const;
  bool listens_on(const ip_address& address) const;
  result<> listen(const ip_address& address);
  result<> listen_on_wildcard(const ip_address& wildcard);
  void stop_listening(const ip_address& address);
  void warn_of_strangers() const;

  node_context& node_;
  machine machine_;
  std::set<ip_address> listening_;
  /// Why RDMA does not listen at an address, or empty if it does.
  std::map<ip_address, std::string> rdma_failures_;
  /// The same as the log has it: for the whole node once it has started, and since then.
  std::optional<std::string> rdma_at_start_;
  std::map<ip_address, std::string> rdma_logged_;
  unique_fd subscription_;
  std::optional<rt::watch> changes_;
  /// How long a busy address may be waited for. A running node never waits.
  int patience_ms_ = 0;
  bool has_warned_ = false;
  rt::timer warner_{*node_.home, [this] { warn_of_strangers(); }};
};

} // namespace rdsd
