#pragma once

#include "integration/harness/node.hpp"
#include "integration/soak/endurance/ledger.hpp"
#include "integration/soak/endurance/notice_board.hpp"
#include "integration/soak/endurance/packet_filter.hpp"

namespace rdsd::soak {

/// The nodes of the endurance part, each with a client in a process of its own. Every second node
/// has two rails.
class testbed {
public:
  /// Returns once the clients are sending. `flags` are for each daemon.
  testbed(const plan& chosen, const std::vector<std::string>& flags);

  std::size_t size() const { return nodes_.size(); }
  harness::node& node(std::size_t place) { return nodes_.at(place); }
  /// Null if this machine or user cannot have one.
  const packet_filter* filter() const { return filter_.get(); }

  /// Ends a daemon, and keeps its counters.
  void stop(std::size_t place, int signal_number);
  /// Ends a daemon and its keepers, and so the client.
  void lose_state(std::size_t place);
  /// Starts the daemon again, and a new client if the last has ended.
  void start(std::size_t place);

  /// Waits until all that has been sent so far has an outcome.
  void call_roll();
  /// Throws if a client has failed.
  void check_clients();
  std::uint64_t received() const;

  /// Ends the traffic, and returns what all clients have learnt. All daemons must be running.
  const ledger& finish();
  /// After that, how many acknowledged datagrams crossed no link.
  std::uint64_t acknowledged_locally() const;
  /// After that, the sum over every daemon that there has been.
  std::uint64_t counted(const std::string& name) const { return counters_.at(name); }

private:
  void start_client(std::size_t place);
  void await_clients(std::string_view what,
                     const std::function<bool(const notice_board::seat&)>& condition);
  void collect_ledger(std::size_t place);
  void collect_counters(std::size_t place);

  const plan& chosen_;
  std::shared_ptr<notice_board> board_;
  std::unique_ptr<packet_filter> filter_;
  std::deque<harness::node> nodes_;
  /// Null while a node has none.
  std::vector<std::unique_ptr<harness::child_process>> clients_;
  /// Each client's flow to its own node, by its serial.
  std::vector<flow_key> local_flows_;
  ledger ledger_;
  std::map<std::string, std::uint64_t> counters_;
};

} // namespace rdsd::soak
