#pragma once

#include "integration/harness/traffic.hpp"
#include "integration/harness/verdict.hpp"

#include <rdsd/embedded.h>

namespace rdsd::harness {

/// A node in this process, on a loopback address of its own.
class embedded {
public:
  explicit embedded(int flags, std::vector<std::string> options = {}) {
    options.insert(options.end(), {"--address", to_string(address_), "--transport", "tcp"});
    std::vector<const char*> words;
    words.reserve(options.size() + 1);
    for (const auto& each : options)
      words.push_back(each.c_str());
    words.push_back(nullptr);
    node_ = rds_node_start(words.data(), flags);
    if (node_ == nullptr)
      throw std::runtime_error{rds_last_error()};
  }
  embedded(const embedded&) = delete;
  embedded& operator=(const embedded&) = delete;
  ~embedded() { stop(); }

  rds_node* get() const { return node_; }
  endpoint at(std::uint16_t port) const { return {address_, port}; }
  void stop() { rds_node_stop(std::exchange(node_, nullptr)); }

  numbered_client bind(size_mix sizes = {}) const {
    client made{checked(rds_node_socket(node_, SOCK_CLOEXEC), "rds_node_socket")};
    made.set_timeout(SO_SNDTIMEO, patience());
    made.set_timeout(SO_RCVTIMEO, patience());
    checked(-made.try_bind(at(0)), "rds_bind");
    return {std::move(made), sizes};
  }

private:
  ip_address address_ = fresh_loopback_address();
  rds_node* node_ = nullptr;
};

} // namespace rdsd::harness
