#pragma once

#include "api/channel/client/chunk_store.hpp"
#include "api/channel/client/flow_table.hpp"
#include "api/channel/client/flow_writer.hpp"
#include "api/channel/client/pins.hpp"
#include "api/channel/client/quick_lock.hpp"
#include "api/channel/node_line.hpp"

#include <vector>

namespace rdsd::channel {

/// Room in the send area in which a program writes a datagram.
struct claim {
  endpoint destination;
  std::uint32_t size = 0;
  claimed_space space;
  pin hold;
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
  admission try_send(const endpoint& destination, const contents& datagram, bool will_poll);

  /// Sends datagrams under one hold of the lock, and then rings once.
  class burst;

  /// Admits a datagram as `try_send` does, and finds room for it. The caller has filled in the
  /// destination and the size.
  admission try_claim(claim& wanted, bool will_poll);
  std::byte* payload_of(const claim& held) const { return area_.at(held.space.payload); }
  /// Sends the first `size` bytes, without a second admission. `full` means that others have used
  /// up the area or the slots since the claim.
  admission commit(const claim& held, std::uint32_t size, std::uint64_t cookie,
                   const send_terms& terms);
  void abandon(const claim& held);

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

  /// For a compatible socket whose buffer has shrunk: makes it poll unwritable if that is full.
  void show_fullness();
  /// Queues a zero-copy send's cookie for the receiving side to report.
  void complete(std::uint32_t cookie);

private:
  class send_guard {
  public:
    explicit send_guard(send_queue& queue) : held_(queue.side_.lock, [&queue] { queue.repair(); }) {
      queue.chunks_.heed_wipe();
    }

  private:
    robust_guard held_;
  };

  send_guard lock() { return send_guard{*this}; }
  /// `place` finds room in a slot whose flow may send, or returns `admission::full`.
  template <class Place>
  admission offer(const endpoint& destination, bool will_poll, Place place);
  template <class Place>
  admission admit(const endpoint& destination, std::optional<std::uint32_t>& slot, Place place);
  /// Returns whether any had datagrams without an outcome.
  bool reap_every_flow();

  void turn_away(std::optional<std::uint32_t> slot, admission verdict);
  /// A compatible socket stops polling writable with the send that fills it.
  void add_ballast_if_full();
  flow_writer writer_for(std::uint32_t slot) const { return {state_, area_, slot}; }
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

class send_queue::burst {
public:
  /// Calls `fill` with a burst, under a `quick_guard`. `Compatible` says what the socket is.
  template <bool Compatible = false, class Fill>
  [[gnu::always_inline]] static void run(send_queue& queue, Fill fill) {
    burst open{queue};
    {
      const quick_guard guard{open.state_.send.lock, [&queue] { queue.repair(); }};
      open.chunks_.heed_wipe();
      fill(open);
      if (open.slot_ == flow_table::no_slot) [[unlikely]]
        return;
      open.writer_for(open.slot_).announce();
      if (Compatible && !has_compatible_room(open.state_)) [[unlikely]]
        queue.add_ballast_if_full();
    }
    notify_node(open.state_, queue.line_);
  }

  /// Takes a datagram if the socket has sent to `destination` before, and nothing is in the way.
  /// Otherwise `try_send` finds out what is.
  template <bool Compatible = false>
  [[gnu::always_inline]] bool try_add(const shared_endpoint::words& destination,
                                      const contents& datagram) {
    const auto slot = flow_table{state_.send}.slot_of(destination);
    if (slot == flow_table::no_slot) [[unlikely]]
      return false;
    const auto writer = writer_for(slot);
    if (writer.judge(Compatible) != admission::accepted || !writer.copy_in(chunks_, datagram))
        [[unlikely]]
      return false;
    if (slot_ != slot && slot_ != flow_table::no_slot)
      writer_for(slot_).announce();
    slot_ = slot;
    return true;
  }

private:
  explicit burst(send_queue& queue)
      : state_(queue.state_), area_(queue.area_), chunks_(queue.chunks_) {}

  flow_writer writer_for(std::uint32_t slot) const { return {state_, area_, slot}; }

  // Copies, since the queue's would be loaded again after every atomic operation.
  header& state_;
  area area_;
  chunk_store& chunks_;
  /// The one that has yet to be announced.
  std::uint32_t slot_ = flow_table::no_slot;
};

} // namespace rdsd::channel
