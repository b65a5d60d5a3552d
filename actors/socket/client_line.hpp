#pragma once

#include "actors/runtime/loop.hpp"
#include "api/base/result.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace rdsd {

/// The node's end of a client's descriptors. No call on it ever waits. The socket actor watches and
/// signals; the node actor does the rest, and holds the last reference.
class client_line {
public:
  virtual ~client_line() = default;

  /// Calls `on_hang_up` on `home` once the client's last descriptor is closed, and perhaps again,
  /// for as long as the returned object lives.
  virtual std::shared_ptr<void> watch_for_hang_up(rt::loop& home,
                                                  std::function<void()> on_hang_up) = 0;
  /// Asks the kernel. Any thread may call it.
  virtual bool has_hung_up() const = 0;

  /// How much memory the channel takes, if there is a kernel to ask. Any thread may call it.
  virtual std::optional<std::uint64_t> channel_bytes() const = 0;
  /// How many of the daemon's descriptors it takes, and whether those for events are among them.
  virtual std::size_t descriptors() const = 0;
  virtual bool has_events() const = 0;

  /// Makes the socket poll readable, with one token.
  virtual void signal_readable() = 0;
  /// Makes it poll writable, by draining its ballast.
  virtual void signal_writable() = 0;
  /// Makes the event descriptor poll readable, with one token.
  virtual void signal_event() = 0;

  /// The socket actor is done with the line, so the event descriptor can go.
  virtual void close_events() = 0;

  /// A copy of the channel's memfd.
  virtual result<unique_fd> share_channel() = 0;
  /// A copy of the client's end of the event descriptor, which is made on first use.
  virtual result<unique_fd> share_events() = 0;
};

} // namespace rdsd
