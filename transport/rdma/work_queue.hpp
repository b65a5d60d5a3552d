#pragma once

#include "api/base/datagram.hpp"
#include "api/base/result.hpp"

#include <vector>

/// All that the rules of an RDMA link ask of a device.
namespace rdsd::rdma {

struct send_request {
  std::uint64_t id = 0;
  byte_view bytes;
  std::uint32_t key = 0;
  /// The bytes are copied while posting, so they need no key.
  bool is_inline = false;
  /// Asks for a completion, which also stands for every earlier send.
  bool signalled = false;
};

struct receive_request {
  std::uint64_t id = 0;
  std::span<std::byte> bytes;
  std::uint32_t key = 0;
};

struct completion {
  enum class kind : std::uint8_t { sent, received, failed };

  kind what = kind::failed;
  std::uint64_t id = 0;
  std::uint32_t received_bytes = 0;
  /// For a failed one, in static storage.
  const char* cause = "";
};

/// The send and receive queues of one link.
class work_queue {
public:
  virtual ~work_queue() = default;

  virtual std::uint32_t inline_bytes() const = 0;
  /// Each posts a chain with one doorbell. After a failure the device may own any part of it.
  virtual result<> post(std::span<const send_request> chain) = 0;
  virtual result<> post(std::span<const receive_request> chain) = 0;
  /// Ends the link, and may be called again. True if the device has let go of every buffer.
  [[nodiscard]] virtual bool stop() = 0;
  virtual bool is_stopped() const = 0;
};

class completion_source {
public:
  virtual ~completion_source() = default;

  /// Appends the completions that are there.
  virtual result<> poll(std::vector<completion>& out) = 0;
  /// Makes the next completion, but none that is already there, raise an event.
  virtual result<> arm() = 0;
  /// Readable while there is an event.
  virtual int descriptor() const = 0;
  virtual result<> take_events() = 0;
};

} // namespace rdsd::rdma
