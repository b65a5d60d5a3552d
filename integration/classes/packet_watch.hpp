#pragma once

#include "integration/harness/network.hpp"
#include "integration/harness/verdict.hpp"

#include <fcntl.h>
#include <linux/if_ether.h>
#include <sched.h>

#include <future>
#include <map>
#include <set>

namespace rdsd::harness {

/// Sees the IP packets of a network that the test has made, or of its virtual machine. It takes
/// root.
class packet_watch {
public:
  packet_watch() : socket_(open_here()) {}
  explicit packet_watch(const private_network& network)
      : socket_(std::async(std::launch::async, [&network] {
                  const auto path = "/proc/" + std::to_string(network.holder()) + "/ns/net";
                  const unique_fd space{checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path)};
                  checked(::setns(space.get(), CLONE_NEWNET), "cannot enter the network");
                  return open_here();
                }).get()) {}

  /// The DSCP marks of the packets so far that hold `text`, by their source.
  std::map<ip_address, std::set<unsigned>> marks_of(std::string_view text) {
    std::string room(1U << 17, '\0');
    for (ssize_t size = 0; (size = ::recv(socket_.get(), room.data(), room.size(), 0)) >= 0;)
      seen_.push_back(room.substr(0, static_cast<std::size_t>(size)));
    std::map<ip_address, std::set<unsigned>> marks;
    for (const auto& packet : seen_) {
      if (packet.size() < 40 || packet.find(text) == std::string::npos)
        continue;
      const auto start =
          (static_cast<unsigned char>(packet[0]) * 256U) + static_cast<unsigned char>(packet[1]);
      auto source = address_of("0.0.0.0");
      const bool is_v4 = start >> 12 == 4;
      packet.copy(reinterpret_cast<char*>(&source.bytes.at(is_v4 ? 12 : 0)), is_v4 ? 4 : 16,
                  is_v4 ? 12 : 8);
      marks[source].insert(start >> (is_v4 ? 2 : 6) & 63);
    }
    return marks;
  }

private:
  static unique_fd open_here() {
    unique_fd made{
        checked(::socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(ETH_P_ALL)),
                "cannot watch packets")};
    const int bytes = 8 << 20;
    ::setsockopt(made.get(), SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes);
    return made;
  }

  unique_fd socket_;
  std::vector<std::string> seen_;
};

} // namespace rdsd::harness
