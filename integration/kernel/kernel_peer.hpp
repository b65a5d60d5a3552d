#pragma once

#include "integration/harness/programs.hpp"
#include "integration/kernel/test_socket.hpp"

#include <gtest/gtest.h>

#include <set>

namespace rdsd::harness {

/// rdsd against the RDS of a real kernel. Both sides run each test, and part ways at `beside_rdsd`.
class kernel_peer : public testing::Test {
protected:
  static constexpr std::uint16_t port = 4000;

  explicit kernel_peer(placement where = {}) : addresses(where) {}
  ~kernel_peer() override;
  void SetUp() override;
  void TearDown() override;

  node_options options_with(std::vector<std::string> flags) const;
  /// Starts `home`, on rdsd's side.
  void start(std::vector<std::string> flags = {});
  endpoint there(std::uint16_t number = port) const { return {addresses.other(), number}; }
  /// Returns once the other side has its socket too.
  test_socket open(std::uint16_t number = port, const socket_options& options = {}) const;
  two_way_stream start_stream() const;

  /// One side sends a datagram of each size, and the other checks them.
  void transfer(bool sends, const test_socket& socket, const std::vector<std::size_t>& sizes,
                std::uint16_t number = port);
  /// One transfer each way, after which nothing else may have come.
  void exchange(bool rdsd_first, const test_socket& socket, std::uint16_t number = port,
                const std::vector<std::size_t>& sizes = {0, 100, 9000});

  /// One field of each link that is up.
  std::multiset<std::string> links(const std::string& field) const;
  void await_links(const std::string& field, const std::multiset<std::string>& expected) const;
  void run_tool(const words& command) const;

  const bool beside_rdsd = is_beside_rdsd();
  const std::string transport = kernel_transport();
  std::optional<partner> other{std::in_place};
  test_route addresses;
  std::optional<node> home;

private:
  std::uint64_t transferred_ = 0;
};

/// The parameter says whether rdsd has the lower address.
struct either_order : kernel_peer, testing::WithParamInterface<bool> {
  either_order() : kernel_peer({.rdsd_is_lower = GetParam()}) {}

  static std::string name(const testing::TestParamInfo<bool>& named) {
    return named.param ? "rdsd_lower" : "rdsd_higher";
  }
};

} // namespace rdsd::harness
