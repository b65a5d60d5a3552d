#include "integration/kernel/kernel_peer.hpp"

#include "integration/harness/traffic.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace rdsd::harness {

void kernel_peer::SetUp() {
  if (!beside_rdsd)
    restart_kernel_rds();
}

void kernel_peer::TearDown() {
  if (!HasFailure()) {
    other->meet();
    if (!beside_rdsd) // Now, while it is not dialing.
      unload_kernel_rds();
    other->meet();
  }
  if (home && !HasFailure()) {
    EXPECT_EQ(home->counter("malformed_frames") + home->counter("actor_failures"), 0U);
  }
  other.reset();
}

kernel_peer::~kernel_peer() {
  if (!beside_rdsd && HasFailure())
    show_kernel_log();
}

/// Emulated machines that share processors stand still for longer than the usual timeouts.
node_options kernel_peer::options_with(std::vector<std::string> flags) const {
  flags.insert(flags.end(), {"--connect-timeout", "5000"});
  if (std::ranges::count(flags, "--peer-timeout") == 0)
    flags.insert(flags.end(), {"--peer-timeout", "20000"});
  if (transport == "tcp")
    flags.insert(flags.end(), {"--listen-port", "26385"});
  return {.addresses = {addresses.own()}, .transport = "auto", .flags = std::move(flags)};
}

void kernel_peer::start(std::vector<std::string> flags) {
  if (beside_rdsd)
    home.emplace(options_with(std::move(flags)));
}

test_socket kernel_peer::open(std::uint16_t number, const socket_options& options) const {
  test_socket made{*other, home ? &*home : nullptr, {addresses.own(), number}, options};
  other->meet();
  return made;
}

two_way_stream kernel_peer::start_stream() const {
  return {*other, open(port, {.send_buffer = 256 << 10}), there()};
}

void kernel_peer::transfer(bool sends, const test_socket& socket,
                           const std::vector<std::size_t>& sizes, std::uint16_t number) {
  for (const auto size : sizes) {
    const auto payload = random_bytes(++transferred_, size);
    if (sends) {
      socket.send_blocking(there(number), payload);
    } else if (const auto got = socket.receive();
               got.payload != payload || got.from != there(number)) {
      throw std::runtime_error{fmt::format("{} bytes from {} are not the {} that were sent",
                                           got.payload.size(), to_string(got.from), size)};
    }
  }
}

void kernel_peer::exchange(bool rdsd_first, const test_socket& socket, std::uint16_t number,
                           const std::vector<std::size_t>& sizes) {
  transfer(beside_rdsd == rdsd_first, socket, sizes, number);
  transfer(beside_rdsd != rdsd_first, socket, sizes, number);
  if (beside_rdsd) {
    EXPECT_EQ(socket.flush(), 0);
  }
  other->meet();
  EXPECT_FALSE(socket.try_receive());
  other->meet();
}

std::multiset<std::string> kernel_peer::links(const std::string& field) const {
  const auto status = home->status();
  std::multiset<std::string> values;
  for (const auto& link : status.at("links"))
    if (link.contains("dialect"))
      values.insert(link.at(field).is_string() ? link.at(field).get<std::string>()
                                               : link.at(field).dump());
  return values;
}

void kernel_peer::await_links(const std::string& field,
                              const std::multiset<std::string>& expected) const {
  if (beside_rdsd)
    other->await("the " + field + " of the links", [&] { return links(field) == expected; });
  other->meet();
}

void kernel_peer::run_tool(const words& command) const {
  const auto ended = run_on(*home, command);
  EXPECT_EQ(ended.status, 0) << ended.errors;
}

} // namespace rdsd::harness
