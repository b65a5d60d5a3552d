#pragma once

#include "actors/daemon/machine.hpp"
#include "actors/node_context.hpp"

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

private:
  bool is_listed(const ip_address& address) const;
  bool listens_on(const ip_address& address) const;
  result<> listen(const ip_address& address);
  result<> listen_on_wildcard(const ip_address& wildcard);
  void stop_listening(const ip_address& address);

  node_context& node_;
  machine machine_;
  std::set<ip_address> listening_;
  /// Why RDMA does not listen somewhere, and whether it does anywhere.
  std::string rdma_failure_;
  bool rdma_listens_ = false;
  /// How long a busy address may be waited for. A running node never waits.
  int patience_ms_ = 0;
};

} // namespace rdsd
