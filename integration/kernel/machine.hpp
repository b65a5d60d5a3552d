#pragma once

#include "integration/harness/network.hpp"

/// integration/kernel/against-kernel runs each test twice at once, on two machines or in two
/// network namespaces: beside rdsd, and beside the kernel's own RDS.
namespace rdsd::harness {

bool is_beside_rdsd();
/// "tcp" or "rdma".
std::string kernel_transport();

/// Throws unless the command succeeds.
void shell(const std::string& command);
/// Waits until the module is free, if it is loaded.
void unload_module(const std::string& name);
/// Makes the kernel forget its connections, which nothing else does. It must have no socket.
void unload_kernel_rds();
void restart_kernel_rds();
void reset_kernel_tcp_links();
/// Prints its latest lines, and where any of the kernel's own threads is stuck.
void show_kernel_log() noexcept;

/// The other run of the present test. If one fails, the other's next call or wait throws.
class partner {
public:
  partner();

  /// Returns once both have called it, with the other's value.
  std::uint64_t swap(std::uint64_t value) const;
  void meet() const { swap(0); }
  /// `wait_for`, unless the other fails first.
  void await(std::string_view what, const std::function<bool()>& condition) const;

private:
  unique_fd line_;
};

/// Where the two ends of one test are.
struct placement {
  bool is_v6 = false;
  bool rdsd_is_lower = false;
};

/// The two addresses of one test, among those that against-kernel has put on the cable.
class test_route {
public:
  explicit test_route(placement where);
  ~test_route();
  test_route(const test_route&) = delete;
  test_route& operator=(const test_route&) = delete;

  const ip_address& own() const { return own_; }
  const ip_address& other() const { return other_; }
  /// From now on what this side sends to the other is lost without a word.
  void cut();
  void heal();

private:
  ip_address own_;
  ip_address other_;
  bool is_cut_ = false;
};

} // namespace rdsd::harness
