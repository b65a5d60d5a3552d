#pragma once

#include "integration/config/configured.hpp"
#include "integration/harness/cluster.hpp"
#include "integration/harness/programs.hpp"

#include <gmock/gmock.h>

namespace rdsd::harness {

using testing::ElementsAre;
using testing::HasSubstr;

inline constexpr std::string_view red_and_blue = "partition = red:7 *, blue:9 *";

inline int choose(const client& socket, std::string_view choice) {
  return error_of(rds_setsockopt(socket.fd(), SOL_RDS, RDSD_PARTITION, choice.data(),
                                 static_cast<socklen_t>(choice.size())));
}

/// A socket that is bound with this choice of partition.
inline client member(const node& home, std::string_view choice, std::uint16_t port = 0) {
  auto socket = client::unbound(home, SOCK_CLOEXEC);
  socket.set_timeout(SO_SNDTIMEO, patience());
  socket.set_timeout(SO_RCVTIMEO, patience());
  if (choose(socket, choice) != 0 || socket.try_bind(home.at(port)) != 0)
    throw std::runtime_error{rds_last_error()};
  return socket;
}

/// As in "red limited".
inline std::string standing_of(const client& socket) {
  std::array<char, RDSD_PARTITION_SIZE> name{};
  socklen_t length = name.size();
  checked(rds_getsockopt(socket.fd(), SOL_RDS, RDSD_PARTITION, name.data(), &length),
          "cannot get the partition");
  const auto level = socket.option<rds_membership>(SOL_RDS, RDSD_MEMBERSHIP).level;
  return std::string{name.data()} + std::array{" none", " limited", " full"}.at(level);
}

/// Whether a datagram gets from one to the other. It throws unless its outcome says the same.
inline bool reaches(const client& sender, const client& receiver,
                    const std::string& payload = "may I?") {
  sender.send(receiver.name(), payload);
  const int error = sender.flush();
  const auto got = receiver.try_receive();
  if (got ? error != 0 || got->payload != payload : error != EACCES)
    throw std::runtime_error{"the outcome is untrue, or is another: " + std::to_string(error)};
  return got.has_value();
}

/// A row of the status's `partitions`, or null.
inline nlohmann::json partition_row(const node& home, std::string_view name) {
  const auto status = home.status();
  for (const auto& row : status.at("partitions"))
    if (row.at("name") == name)
      return row;
  return {};
}

} // namespace rdsd::harness
