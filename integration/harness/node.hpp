#pragma once

#include "integration/harness/network.hpp"

#include <nlohmann/json_fwd.hpp>

#include <csignal>
#include <deque>

namespace rdsd::harness {

struct node_options {
  /// Empty to give no --address at all, which belongs in a private network.
  std::vector<ip_address> addresses{fresh_loopback_address()};
  std::string transport = "tcp";
  /// Further arguments for rdsd.
  std::vector<std::string> flags;
  const private_network* network = nullptr;
  bool started = true;
  /// If not 0, the daemon's RLIMIT_NOFILE.
  unsigned descriptor_limit = 0;
  environment_changes environment;
  /// If set, root starts the daemon as this user, who then owns the socket's folder.
  std::optional<uid_t> user;
};

/// Makes the calling process this user's for good, in a group of the same number. It must be root.
void become(uid_t user);

/// A real rdsd with a control socket of its own. The test fails if the daemon ends unasked, exits
/// with an error or prints a sanitizer's report. A failed test shows its log and last status.
/// Its keepers end with it. RDSD_TEST_THREADS, if set, gives it up to that many loops.
class node {
public:
  explicit node(node_options options = {});
  ~node();
  node(const node&) = delete;
  node& operator=(const node&) = delete;

  /// Returns once the daemon answers.
  void start();
  /// Returns while the daemon is still starting.
  void launch();
  /// Ends the daemon, and leaves the sockets with its keepers. SIGTERM must lead to status 0.
  void stop(int signal_number = SIGTERM);
  void kill() { stop(SIGKILL); }
  /// `stop`, then `start`.
  void restart(int signal_number = SIGKILL);
  /// Kills the daemon and ends its keepers, so that the next daemon is a new incarnation.
  void lose_state();
  /// Waits for the end of a daemon that was told to end by other means.
  void await_exit();
  /// Changes apply from the next start.
  node_options& options() { return options_; }
  /// The latest daemon.
  child_process& process() const;
  std::chrono::nanoseconds cpu_time() const { return harness::cpu_time(process().pid()); }
  std::string log() const { return process().errors(); }

  /// The first of its addresses.
  const ip_address& address() const { return options_.addresses.at(0); }
  endpoint at(std::uint16_t port) const { return {address(), port}; }
  std::filesystem::path socket_path() const { return folder_.path() / "rdsd.sock"; }
  /// What makes a child process a client of this node.
  environment_changes client_environment() const;

  nlohmann::json status() const;
  std::vector<pid_t> keepers() const;
  std::uint64_t counter(const std::string& name) const;
  /// One field of each row of a list in the status, as text.
  std::vector<std::string> column(const std::string& list, const std::string& field) const;
  /// The sum of such a column.
  std::uint64_t total(const std::string& list, const std::string& field) const;
  std::vector<std::string> link_transports() const { return column("links", "transport"); }
  /// Each waits for the status to show this.
  void await_counter(const std::string& name, std::uint64_t at_least) const;
  void await_column(const std::string& list, const std::string& field,
                    const std::vector<std::string>& expected) const;
  /// Returns how many links there were.
  std::uint32_t reset_links() const;

private:
  void end_keepers() const;

  node_options options_;
  scratch_folder folder_;
  /// A few earlier daemons are kept for their logs.
  std::deque<std::unique_ptr<child_process>> daemons_;
  bool should_run_ = false;
  unsigned launches_ = 0;
};

} // namespace rdsd::harness
