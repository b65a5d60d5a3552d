#pragma once

#include "api/base/datagram.hpp"
#include "api/base/result.hpp"
#include "transport/rdma/limits.hpp"

#include <array>
#include <vector>

/// All that the rules of an RDMA link ask of a device.
namespace rdsd::rdma {

/// In the id of every receive and of no send, since a failed completion tells nothing else.
inline constexpr std::uint64_t receive_mark = std::uint64_t{1} << 63;
/// The id of the send that follows all others on a halted queue.
inline constexpr std::uint64_t marker_id = receive_mark - 1;

struct send_piece {
  byte_view bytes;
  std::uint32_t key = 0;
};

struct send_request {
  std::span<const send_piece> pieces() const { return std::span{list}.first(piece_count); }

  std::uint64_t id = 0;
  std::array<send_piece, max_send_pieces> list;
  std::size_t piece_count = 0;
  /// The bytes are copied while posting, so they need no key.
  bool is_inline = false;
  /// Asks for a completion, which also stands for every earlier send.
  bool signalled = false;
  /// Wakes a receiver that sleeps through other sends.
  bool is_solicited = false;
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

/// A queue of either kind, as one who has given it buffers sees it.
class stoppable {
public:
  virtual ~stoppable() = default;

  /// Destroys the queue, and may be called again. True if the device has let go of every buffer.
  [[nodiscard]] virtual bool stop() = 0;
  virtual bool is_stopped() const = 0;
};

/// One link's queue pair.
class work_queue : public virtual stoppable {
public:
  enum class halting : std::uint8_t { with_marker, without_marker };

  virtual std::uint32_t inline_bytes() const = 0;
  virtual std::size_t most_pieces() const = 0;
  /// Posts a chain with one doorbell. After a failure the device may own any part of it.
  virtual result<> post(std::span<const send_request> chain) = 0;
  /// Ends the link. With a receive queue of its own, that stops it. Otherwise all that it has begun
  /// completes, and so does a send with `marker_id`, unless the device takes no sends in error.
  virtual halting halt() = 0;
  /// Whether the device has reported that it takes no more from the shared receive queue.
  virtual bool has_left_shared_queue() const = 0;
};

/// How many of a chain the device took, and why if not all.
struct posted_receives {
  std::size_t accepted = 0;
  result<> verdict;
};

/// One link's receive queue, or a shared one.
class receive_queue : public virtual stoppable {
public:
  /// Posts at most `max_receive_chain` with one doorbell.
  virtual posted_receives post(std::span<const receive_request> chain) = 0;
  /// Asks for one event when fewer than this many are posted, if the queue can raise it.
  virtual void arm_limit(std::size_t /*posted*/) {}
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
