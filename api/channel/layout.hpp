#pragma once

#include "api/base/partition_choice.hpp"
#include "api/channel/flow_set.hpp"
#include "api/channel/page_map.hpp"
#include "api/channel/records.hpp"
#include "api/channel/shared_text.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

/// The memory that one client socket shares with its node. It starts as zeroes.
///
/// Each field has one writer, unless it says otherwise. The node believes none of them: what it
/// wrote it also keeps privately, and what the client wrote it copies once and checks. Fields that
/// are not atomic are the client's own, under that direction's lock.
namespace rdsd::channel {

inline constexpr std::uint64_t magic = 0x4e41484344534452; // "RDSDCHAN"
inline constexpr std::uint32_t format_version = 4;

inline constexpr std::uint32_t min_buffer_bytes = 4096;
/// A compatible socket's can be as small as Linux's.
inline constexpr std::uint32_t min_compatible_buffer_bytes = 1024;
inline constexpr std::uint32_t default_buffer_bytes = 4U << 20;
inline constexpr std::uint32_t max_buffer_bytes = 64U << 20;
inline constexpr std::uint32_t default_linger_seconds = 30;
/// Of each area a socket may use this much, which is two chunks, whatever its user holds.
inline constexpr std::uint32_t free_area_bytes = 136U << 10;

template <class T>
using shared = std::atomic<T>;
static_assert(shared<cursor>::is_always_lock_free && shared<std::uint64_t>::is_always_lock_free);

inline constexpr auto relaxed = std::memory_order_relaxed;

/// Something else says when it is complete.
class shared_endpoint {
public:
  using words = std::array<std::uint64_t, 3>;

  static words pack(const endpoint& where) {
    words packed{0, 0, std::uint64_t{where.address.scope} << 16 | where.port};
    std::memcpy(packed.data(), where.address.bytes.data(), where.address.bytes.size());
    return packed;
  }

  /// Word by word, since comparing whole arrays would take both through memory.
  bool is(const words& key) const {
    return words_[0].load(relaxed) == key[0] && words_[1].load(relaxed) == key[1] &&
           words_[2].load(relaxed) == key[2];
  }
  words packed() const {
    return {words_[0].load(relaxed), words_[1].load(relaxed), words_[2].load(relaxed)};
  }
  void store(const endpoint& where) {
    const auto all = pack(where);
    for (std::size_t i = 0; i < all.size(); ++i)
      words_[i].store(all[i], relaxed);
  }
  endpoint load() const { return unpack(packed()); }

  static endpoint unpack(const words& all) {
    endpoint where{{.scope = static_cast<std::uint32_t>(all[2] >> 16)},
                   static_cast<std::uint16_t>(all[2])};
    std::memcpy(where.address.bytes.data(), all.data(), where.address.bytes.size());
    return where;
  }

private:
  std::array<shared<std::uint64_t>, 3> words_;
};

/// A cursor with the charge of all datagrams before it. Both change with the one store of the
/// cursor, since the charge is kept twice and the index says which copy counts.
struct metered_cursor {
  shared<cursor> place;
  std::array<shared<std::uint64_t>, 2> charges;

  /// For a concurrent reader it may be that of a slightly later place.
  std::uint64_t charge() const { return charges[place.load().index % 2].load(relaxed); }
  /// `next` is one datagram further on. Whoever loads it sees all that was written before.
  void step(cursor next) { place.store(next, std::memory_order_release); }
  /// Comes before the step, and means nothing without it.
  void prepare_step(cursor next, std::uint64_t datagram_charge) {
    const auto before = charges[(next.index - 1) % 2].load(relaxed);
    charges[next.index % 2].store(before + datagram_charge, std::memory_order_release);
  }
  /// Makes the steps so far sequentially consistent. Call it before looking whether the node has
  /// to be told of them.
  void fence(cursor latest) { place.store(latest); }
};

/// Keeps a descriptor readable exactly while something waits. See token_gate.hpp.
struct alignas(64) token_state {
  /// The node raises it, and sends a token each time that it does. The client lowers it.
  shared<std::uint32_t> raised;
  /// Node: odd between raising the flag and sending the token.
  shared<std::uint32_t> signalling;
  /// Tokens that the client has yet to take, and whether either side's crash left that unknown.
  std::uint32_t owed;
  shared<std::uint32_t> owed_is_unknown;
  /// Client: it wants a wake-up for each arrival, even while the flag is up.
  shared<std::uint32_t> wants_repeats;
  /// Tokens that the node has sent for that. The client moves them to `owed`.
  shared<std::uint32_t> repeats;
};

/// Robust and process-shared. The node never takes it.
struct alignas(64) client_lock {
  pthread_mutex_t mutex;
};

inline constexpr std::uint32_t max_pins = 256;
inline constexpr std::uint32_t max_pinned_bytes = 64U << 20;

/// The parts of an area that a program has claimed or borrowed. See pins.hpp.
struct alignas(64) pin_table {
  /// Entries below this have been used.
  shared<std::uint32_t> used;
  /// Of size 0 if the entry is free.
  std::array<shared<extent>, max_pins> places;
  /// Robust, so that a holder's death shows. Nobody ever waits for one.
  std::array<pthread_mutex_t, max_pins> holders;

  pinned_places in_use() const { return {places.data(), std::min(used.load(), max_pins)}; }
};

/// How far a client has looked at a flow's outcomes.
struct harvest {
  cursor place;
  /// Acknowledged datagrams before `place` that no event has told of, and the last one's cookie.
  std::uint64_t untold;
  std::uint64_t cookie;
};

/// The datagrams for one destination. An idle slot may be given to another destination; its
/// cursors and charges then carry on from where they were.
struct flow_slot {
  // Written by the client, which then adds the slot to `changed`.
  alignas(64) metered_cursor tail;
  shared_endpoint destination;
  /// If its index is that of `resolved`, the next datagram lies here: the idle flow's last chunk
  /// was given back. Offset 0 means none.
  shared<cursor> restart;
  /// Give up on all before this. `cancels` rises after each write of it. Offset 0 means none.
  shared<cursor> cancel;
  alignas(64) shared<std::uint32_t> cancels;
  /// Rises when a send is turned away. The node copies it to `room_granted` once there is room.
  shared<std::uint32_t> room_wanted;

  /// What `room_wanted` became when congestion last turned a send away.
  shared<std::uint32_t> congestion_met;

  std::uint32_t room_told;
  std::uint32_t has_destination;
  /// The next slot in the same hash bucket, plus one.
  std::uint32_t next_in_bucket;
  /// The chain of chunks. 0 if there is none.
  std::uint32_t oldest_chunk;
  extent newest_chunk;
  /// Where the newest chunk's free space begins, if claims have put that beyond the tail. Else 0.
  std::uint32_t free_from;
  std::uint64_t failure_reported;
  /// The one that `current_harvest` names counts, so that one store changes all of it.
  std::array<harvest, 2> harvests;
  shared<std::uint32_t> current_harvest;

  // Written by the node, `resolved` last. The client zeroes the counts when it reuses the slot.
  /// All before it have their outcome, and nothing reads them any more.
  alignas(64) shared<cursor> resolved;
  shared<std::uint64_t> resolved_charge;
  shared<std::uint64_t> acknowledged;
  shared<std::uint64_t> refused;
  shared<std::uint64_t> in_doubt;
  /// An outcome in the low byte. The rest rises with each failure of the socket.
  shared<std::uint64_t> last_failure;
  shared<std::uint32_t> congested;
  shared<std::uint32_t> room_granted;
  shared<std::uint32_t> down;
  /// A datagram that was to stop the flow has failed. The client clears it when the flow is idle.
  shared<std::uint32_t> stopped;

  std::uint64_t backlog() const {
    const auto done = resolved_charge.load();
    return tail.charge() - done;
  }
};
static_assert(sizeof(flow_slot) == 256);

/// A destination's share of the send buffer shrinks as the buffer fills, so that no number of dead
/// ones can stop another from sending.
constexpr bool has_room(std::uint64_t flow_backlog, std::uint64_t socket_backlog,
                        std::uint32_t send_buffer_bytes) {
  return flow_backlog == 0 || flow_backlog + socket_backlog < send_buffer_bytes;
}

/// What a client can ask of the node apart from flows, as bits.
enum request : std::uint32_t {
  /// A buffer size has changed.
  limits_changed = 1U << 0,
  /// Somebody waits for acks.
  hurry = 1U << 1,
  drop_ballast = 1U << 2,
  /// A zero-copy completion waits, for which the descriptor should poll readable.
  show_news = 1U << 3,
};

/// How the node gives back the send area of a socket that has nothing outstanding, as bits. It
/// cannot take the lock, so it asks, sees that the lock is free, and begins unless a call has come
/// since.
enum wipe_flag : std::uint32_t {
  /// Each call clears it.
  wipe_asked = 1U << 0,
  /// The chunks are gone. The next call forgets them without reading them, and clears this.
  wipe_unheeded = 1U << 1,
  /// Until the node clears it, only the first `free_area_bytes` may be used.
  wipe_under_way = 1U << 2,
};

/// What a socket wants to receive beside payloads, as bits.
enum annotation : std::uint32_t {
  sender_id = 1U << 0,
  timestamp = 1U << 1,
  /// Which of Linux's options asked for the timestamp.
  timestamp_is_new = 1U << 2,
  timestamp_is_ns = 1U << 3,
  latency_trace = 1U << 4,
  completions = 1U << 5,
};

/// Why a send could not go on at once.
enum class setback : std::uint8_t { buffer_full, port_congested, port_awaited };

/// All that the node changes when datagrams get their outcome. It is written down first, so that
/// the node's successor can finish the job.
struct resolution {
  std::uint32_t slot;
  std::uint32_t stops_flow;
  cursor resolved;
  std::uint64_t last_failure;
  std::uint32_t resolved_count;
  /// For the flow, and for the socket: the charge, and the number acknowledged, refused, in doubt.
  std::array<std::uint64_t, 4> flow_totals;
  std::array<std::uint64_t, 4> socket_totals;
};

enum class notice_kind : std::uint32_t {
  writable = 4,
  peer_up = 5,
  peer_down = 6,
  peer_restarted = 7,
  destination_closed = 8,
  daemon_away = 9,
  daemon_back = 10,
  missed = 11,
};

/// See notices.hpp.
struct notice_ring {
  struct entry {
    notice_kind kind;
    std::uint32_t count;
    shared_endpoint about;
  };

  /// Node: how many it has written, and how many found no room.
  alignas(64) shared<std::uint32_t> tail;
  shared<std::uint32_t> missed;
  /// Client: how many of each it has told of.
  shared<std::uint32_t> head;
  std::uint32_t missed_told;
  std::array<entry, 4096> entries;

  bool has_news() const { return head != tail || missed != missed_told; }
};

/// What the node touches for a socket with a few flows lies in the first two pages, and what only
/// the client touches is far from those: a fault maps the neighbouring pages too.
struct alignas(page_bytes) send_side {
  client_lock lock;

  // Written by the client.
  /// Sums over all flows, which it works out again after a crash.
  alignas(64) shared<std::uint64_t> sent_charge;
  shared<std::uint32_t> sent_count;
  /// Slots below this have been used.
  shared<std::uint32_t> slots_used;
  std::uint32_t latest_slot;
  std::uint32_t next_to_reuse;
  std::uint32_t next_event_slot;
  std::uint32_t latest_send_failed;
  /// The latest unreported failure of any destination that has lost its slot.
  std::uint64_t orphaned_failure;
  /// How often each `setback` has happened.
  std::array<shared<std::uint32_t>, 3> setbacks;
  /// No chunk has ended behind this since the last wipe.
  shared<std::uint32_t> reach;
  /// `wipe_flag` bits, which the node sets. It is here since each send reads it.
  shared<std::uint32_t> wipe;

  // Written by the node.
  alignas(64) shared<std::uint64_t> resolved_charge;
  shared<std::uint32_t> resolved_count;
  shared<std::uint64_t> acknowledged;
  shared<std::uint64_t> refused;
  shared<std::uint64_t> in_doubt;
  /// A futex, which rises when `has_sleepers` is cleared.
  shared<std::uint32_t> progress;
  /// The socket's user is at its limit of memory, so `reach` must not rise.
  shared<std::uint32_t> held_back;

  alignas(64) resolution intent;
  shared<std::uint32_t> has_intent;

  // Set by the client, cleared by the node.
  alignas(64) shared<std::uint32_t> has_sleepers;
  /// The descriptor may hold ballast, and so not poll writable.
  shared<std::uint32_t> has_ballast;
  /// The area or the slots ran out, so nothing has room until some datagram has its outcome.
  shared<std::uint32_t> exhausted;

  /// Client to node.
  flow_set changed;
  /// Node to client: slots with chunks to give back, and slots with events.
  flow_set to_harvest;
  flow_set with_events;
  token_state event_token;

  std::array<flow_slot, max_flows> slots;
  notice_ring notices;

  page_map pages;
  /// The first slot of each hash bucket, plus one.
  std::array<std::uint16_t, max_flows> buckets;
  pin_table pins;

  std::uint64_t backlog() const {
    const auto done = resolved_charge.load();
    return sent_charge.load(relaxed) - done;
  }
};

/// The cookies of zero-copy sends that have yet to be reported.
struct completion_ring {
  /// Client, under the send lock and the receive lock.
  alignas(64) shared<std::uint32_t> tail;
  shared<std::uint32_t> head;
  std::array<std::uint32_t, 65536> cookies;

  std::uint32_t size() const {
    const auto taken = head.load();
    return tail - taken;
  }
};

/// Where the stream of received records begins.
inline constexpr cursor receive_start{0, page_bytes};

struct receive_side {
  client_lock lock;
  /// Client: all before it have been read.
  alignas(64) metered_cursor head;
  /// The client's copy of `tail`'s index, so that it need not look for each datagram.
  std::uint32_t known_tail;
  /// Node: how many datagrams it has written.
  alignas(64) shared<std::uint32_t> tail;
  /// Set by a call that is watching `tail` and will take the next datagram. Either side clears it.
  shared<std::uint32_t> has_poller;
  /// Node: if not 0, it wants to hear when `head` has reached this charge.
  alignas(64) shared<std::uint64_t> wake_at_charge;
  /// Bit `port % 64` for each port that turned a send away and has cleared since. The node sets
  /// them, and the client takes them.
  shared<std::uint64_t> cleared_ports;
  token_state token;
  completion_ring completed;
  pin_table pins;

  bool is_empty() const { return head.place.load().index == tail.load(); }
  /// Whether something other than a datagram keeps the descriptor readable.
  bool has_news() const { return cleared_ports != 0 || completed.size() != 0; }
};

struct header {
  // Written by the node before the client sees the channel.
  std::uint64_t magic;
  std::uint32_t version;
  socket_id id;
  /// The kernel's name for the client's descriptor, by which the doorbell is rung.
  std::uint64_t cookie;
  std::uint64_t node_incarnation;
  std::uint64_t inode;

  // Written by the node.
  shared_endpoint bound;
  shared<std::uint32_t> is_bound;
  /// Whether an RDMA device had the address when it was bound.
  shared<std::uint32_t> bound_has_rdma;
  /// Where the socket stands, once it is bound. The level is a `member_level`.
  shared<std::uint32_t> partition_number;
  shared<std::uint32_t> partition_level;
  shared_text<max_partition_name_bytes> partition_name;
  /// Set by its keeper.
  shared<std::uint32_t> daemon_is_away;

  // Options. The node sets the defaults, and then only the client writes them.
  /// See compatible_rules.hpp.
  shared<std::uint32_t> is_compatible;
  shared<std::uint32_t> send_buffer;
  shared<std::uint32_t> receive_buffer;
  shared<std::uint32_t> linger_seconds;
  shared<std::uint32_t> events_enabled;
  shared<std::uint32_t> annotations;
  shared<std::uint32_t> stops_on_failure;
  /// How long a call polls before it sleeps, once that has been set.
  shared<std::uint32_t> has_poll_us;
  shared<std::int32_t> poll_us;
  /// 0 for none.
  shared<std::int64_t> send_timeout_us;
  shared<std::int64_t> receive_timeout_us;
  /// The default destination is the one that `connects` names; there is none while that is 0.
  std::array<shared_endpoint, 2> peers;
  shared<std::uint64_t> connects;
  shared<std::uint32_t> monitors_congestion;
  shared<std::uint32_t> wants_rdma_errors;
  /// Linux's `rds_rx_trace_so`.
  shared<std::uint32_t> trace_points;
  /// SO_RDS_TRANSPORT plus one, or 0 if that was not set.
  shared<std::uint32_t> chosen_transport;
  shared<std::uint8_t> tos;
  /// The number of its traffic class: one that it has named, or else its type of service, even
  /// where Linux would drop that.
  shared<std::uint8_t> chosen_class;
  shared<std::uint8_t> has_named_class;
  /// The node reads it once, as the socket binds.
  shared_text<max_partition_choice_bytes> partition_choice;

  // Set by one side and cleared by the other.
  /// Not 0 while the node is not polling. It differs each time.
  alignas(64) shared<std::uint32_t> doorbell;
  shared<std::uint32_t> requests;
  /// A descriptor was closed, perhaps the last: check before acknowledging anything more.
  shared<std::uint32_t> closing;

  receive_side receive;
  send_side send;

  bool monitored_port_has_cleared() const {
    return receive.cleared_ports != 0 && monitors_congestion != 0;
  }
  std::uint32_t send_buffer_bytes() const { return within_limits(send_buffer.load(relaxed)); }
  std::uint32_t receive_buffer_bytes() const { return within_limits(receive_buffer.load(relaxed)); }
  static std::uint32_t within_limits(std::uint32_t buffer_bytes) {
    return std::clamp(buffer_bytes, min_compatible_buffer_bytes, max_buffer_bytes);
  }
};
static_assert(sizeof(header) == 4'665'344, "a change of layout needs a new format version");

inline constexpr std::size_t send_area_offset = std::size_t{8} << 20;
inline constexpr std::size_t receive_area_offset = send_area_offset + area_bytes;
inline constexpr std::size_t channel_bytes = receive_area_offset + area_bytes;

} // namespace rdsd::channel
