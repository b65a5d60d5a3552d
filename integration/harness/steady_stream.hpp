#pragma once

#include "integration/harness/background.hpp"
#include "integration/harness/traffic.hpp"

namespace rdsd::harness {

/// Keeps datagrams flowing from one socket to another for as long as it lives. The test fails
/// unless each arrives once, in order, and is acknowledged.
class steady_stream {
public:
  steady_stream(numbered_client& sender, numbered_client& receiver);
  ~steady_stream() { ending_ = true; }
  steady_stream(const steady_stream&) = delete;
  steady_stream& operator=(const steady_stream&) = delete;

  /// Returns once a further datagram is acknowledged.
  void await_progress() const;

private:
  void receive_all(numbered_client& receiver) const;
  void send_all();

  numbered_client& sender_;
  endpoint to_;
  std::atomic<bool> ending_{false};
  std::atomic<std::size_t> total_{SIZE_MAX};
  background receiving_;
  background sending_;
};

} // namespace rdsd::harness
