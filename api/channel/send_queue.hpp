#pragma once

#include "api/channel/chunk_store.hpp"
#include "api/channel/flow_table.hpp"
#include "api/channel/node_line.hpp"
#include "api/channel/robust_lock.hpp"

#include <sys/uio.h>

#include <span>
#include <vector>

namespace rdsd::channel {

struct outgoing {
  endpoint destination;
  std::span<const iovec> parts;
  /// The sum of the parts, at most `max_datagram_bytes`.
  std::uint32_t size = 0;
  std::uint64_t cookie = 0;
  send_terms terms;
};

enum class admission : std::uint8_t {
  accepted,
  congested,
  /// No room until more outcomes are in.
  full,
  /// No room, and no outcome is due that would make any: unread events hold it all.
  clogged,
  /// An earlier failure has stopped the flow.
  stopped,
};

struct backlog {
  std::uint64_t datagrams = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t refused = 0;
  std::uint64_t in_doubt = 0;
  bool congested = false;
  bool down = false;
  bool stopped = false;
};

struct event {
  /// If this is empty, `news` says what has happened.
  std::optional<outcome> ending;
  endpoint destination;
  std::uint64_t cookie = 0;
  std::uint64_t count = 0;
  notice_kind news = notice_kind::writable;
};

/// A point in a flow that somebody waits for.
struct milestone {
  std::uint32_t slot = 0;
  std::uint32_t index = 0;
};

/// The client's end of the sending direction. Any thread of any process may call it, and may be
/// killed while it does. No call waits for the node.
class send_queue {
public:
  send_queue(const mapping& memory, node_line& line)
      : state_(memory.state()), side_(state_.send), area_(memory.send_area()), line_(line),
        table_(side_), chunks_(memory) {}

  /// If a datagram is turned away and `will_poll` is set, the descriptor and the event queue will
  /// say when to try again. Otherwise the caller watches `send_side::progress`.
  admission try_send(const outgoing& datagram, bool will_poll);

  /// In these, no destination means every destination.
  backlog backlog_of(const std::optional<endpoint>& destination);
  /// Where the flows that have something outstanding end now. It also asks for prompt acks.
  std::vector<milestone> flush(const std::optional<endpoint>& destination);
  /// The latest failure that this call has not returned before.
  std::optional<outcome> take_failure(const std::optional<endpoint>& destination);

  std::vector<milestone> cancel(const endpoint& destination);
  /// Lets a stopped flow start again. Fails while it has datagrams without an outcome.
  bool try_resume(const endpoint& destination);
  /// Removes those that have been reached, and returns whether all have.
  bool reached(std::vector<milestone>& pending) const;

  void enable_events();
  std::optional<event> next_event();

  /// Sets the default destination.
  void connect(const endpoint& peer);

private:
  robust_guard lock() {
    return {side_.lock, [this] { repair(); }};
  }
  admission admit(const outgoing& datagram, std::optional<std::uint32_t>& slot);
  /// Returns whether any had datagrams without an outcome.
  bool reap_every_flow();
  void append(std::uint32_t slot, std::uint32_t offset, record_header record,
              const outgoing& datagram);
  void turn_away(std::optional<std::uint32_t> slot);
  /// The slots of `destination`, as a half-open range.
  std::pair<std::uint32_t, std::uint32_t> slots_of(const std::optional<endpoint>& destination);
  std::optional<event> event_of(flow_slot& flow);
  std::optional<event> next_notice();
  bool has_event(flow_slot& flow);
  bool lower_event_token();
  void repair();

  header& state_;
  send_side& side_;
  area area_;
  node_line& line_;
  flow_table table_;
  chunk_store chunks_;
};

} // namespace rdsd::channel
