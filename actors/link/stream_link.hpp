#pragma once

#include "actors/node_context.hpp"

#include <sys/uio.h>

namespace rdsd {

/// A TCP connection, or a simulated one. No call on it ever waits.
class byte_stream {
public:
  struct ends {
    endpoint local;
    endpoint remote;
  };

  virtual ~byte_stream() = default;

  virtual transport_kind transport() const { return transport_kind::tcp; }
  /// Calls back on `home` while there is something to read or the stream has failed, and, until
  /// `want_writable(false)`, while it can be written to. It first can when it has connected.
  virtual void start(rt::loop& home, std::function<void(bool readable)> on_ready) = 0;
  virtual void want_writable(bool wanted) = 0;

  /// For the first callback: whether it has connected.
  virtual result<ends> finish_connecting() = 0;
  /// These return 0 if nothing can be done now. The stream's end is a failure.
  virtual result<std::size_t> read(std::span<std::byte> buffer) = 0;
  virtual result<std::size_t> write(std::span<const iovec> parts) = 0;
  /// From now on it is writable only while less than this waits to be sent. 0 ends that.
  virtual void limit_unsent(std::size_t /*bytes*/) {}
  virtual std::size_t unsent() { return 0; }
  virtual void mark_packets(std::uint8_t /*dscp*/) {}
  /// Gives up the TCP socket, if it has one, to a link in the kernel's dialect.
  virtual unique_fd take_socket() { return {}; }
};

/// The link actor for a byte stream. Without a plan the stream was accepted.
void spawn_stream_link(rt::loop& home, node_context& node, std::unique_ptr<byte_stream> stream,
                       std::optional<dial_plan> plan);

} // namespace rdsd
