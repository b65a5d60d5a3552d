#pragma once

#include "integration/harness/node.hpp"

#include <memory>
#include <span>

namespace rdsd::bench {

/// One process's end of the system under test. Each call blocks, moves one message between the
/// caller's buffer and the library, and throws on failure.
class message_port {
public:
  virtual ~message_port() = default;

  /// The port number that a client must be given.
  virtual std::uint16_t number() const = 0;
  virtual void send(std::span<const std::byte> message) = 0;
  /// Returns the size of the whole message, even if the buffer is shorter.
  virtual std::size_t receive(std::span<std::byte> buffer) = 0;
  /// Waits until all that was sent is out of this process's hands.
  virtual void finish() = 0;
};

enum class traffic : std::uint8_t { one_way, round_trip };

/// Without `server` it is the server, which answers whoever sent to it last.
std::unique_ptr<message_port> open_rdsd(const harness::node& home,
                                        const std::optional<endpoint>& server);

/// With port 0 in `server` it is the server.
std::unique_ptr<message_port> open_zeromq(traffic kind, const endpoint& server);
std::string zeromq_version();

} // namespace rdsd::bench
