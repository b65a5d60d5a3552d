#pragma once

#include "actors/counters.hpp"
#include "actors/link/link_driver.hpp"
#include "actors/messages.hpp"
#include "actors/node/host_addresses.hpp"
#include "actors/runtime/loop.hpp"
#include "actors/settings.hpp"
#include "transport/journal/records.hpp"
#include "transport/protocol/placement.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

namespace rdsd {
namespace journal {
class log;
}
class event_board;
class event_outlet;
class reloader;
struct question;
namespace management {
class office;
}

struct node_context;

/// What the loops of a node have in common. Nothing here is touched while datagrams merely flow.
struct node_commons {
  std::vector<node_context*> loops;
  release_number release{};
  /// These three are the first loop's alone.
  placement places;
  std::vector<rail> rails;
  address_modes modes = std::make_shared<address_modes::element_type>();
  /// Accepted links that no group has adopted yet.
  std::atomic<std::size_t> strangers{0};
  /// See `unfinished_work`.
  std::atomic<std::size_t> unfinished_kernel_work{0};
  std::atomic<std::uint64_t> links_made{0};
  std::atomic<std::uint64_t> draws{0};
};

/// What the actors on one loop know of their node. It is complete before the first of them runs,
/// and outlives them. The node actor and the sessions are on the first loop.
struct node_context {
  /// `set_settings` may replace it between any two messages.
  node_settings settings;
  std::uint64_t node_id = 0;
  /// Also seeds `draw`, so that a simulation repeats.
  std::uint64_t incarnation = 0;
  /// How many daemons this incarnation has had.
  std::uint64_t starts = 1;
  std::shared_ptr<node_commons> commons = std::make_shared<node_commons>();
  rt::loop* home = nullptr;
  std::size_t loop_index = 0;
  /// This loop's log.
  journal::log* journal = nullptr;
  node_actor node;
  /// See events/raise.hpp. Only the first loop has the board.
  std::shared_ptr<event_outlet> events;
  std::shared_ptr<event_board> board;
  /// Only the first loop has these.
  std::unique_ptr<host_addresses> addresses;
  /// Null where the settings are fixed, as in a simulation.
  reloader* reloads = nullptr;
  /// The ways to the management agent, from the control socket and from the service port. A
  /// simulation has none.
  management::office* agent = nullptr;
  std::function<void(question&)> ask_agent;
  /// Where each session reads its next request.
  std::unique_ptr<char[]> request_room;
  /// In order of preference.
  std::vector<std::unique_ptr<link_driver>> drivers;
  /// Why the node takes no RDMA links, if it takes none.
  std::string rdma_unavailable;
  /// What its hellos offer, besides RDMA.
  std::uint32_t features = feature_link_groups | feature_partitions | feature_classes;
  /// Stops the node when it has been idle for `settings.idle_exit`, or cannot go on.
  std::function<void(bool failed)> stop;

  counter_set counters;
  /// This loop's share of `commons->strangers`, by where they come from. See `stranger_pass`.
  std::map<ip_address, std::size_t> strangers_from;

  /// Null if the node does without that transport.
  link_driver* driver_of(transport_kind transport) const;

  /// These ask `settings.admission` about a link, and count a refusal.
  result<> admit(const ip_address& peer, std::optional<user_id> sender = {}) {
    return counted(peer, settings.admission.check(peer), sender);
  }
  result<> admit_kernel(const ip_address& peer) {
    return counted(peer, settings.admission.check_kernel(peer));
  }
  result<> counted(const ip_address& peer, result<> verdict, std::optional<user_id> sender = {});

  /// On the first loop: the context of the loop that serves this peer or socket.
  node_context& for_peer(const ip_address& address) { return on_loop(commons->places.of(address)); }
  node_context& for_socket(socket_id id) { return on_loop(commons->places.of(id)); }
  node_context& on_loop(std::size_t index) {
    return index == loop_index ? *this : *commons->loops.at(index);
  }

  /// Commits a record to this loop's log, and has every other loop add it to its own before that
  /// handles any mail that follows from it.
  void journal_everywhere(const journal::record& news) const;
  /// On the first loop: each sets it here, and on every other loop before any mail that follows.
  void set_rdma_unavailable(const std::string& why);
  /// Send the node `settings_changed` afterwards.
  void set_settings(const node_settings& next);

  /// Above any count of this incarnation's earlier daemons.
  std::uint64_t serial_base() const { return (starts - 1) << 40; }
  std::uint64_t serial_of(link_id id) const {
    return serial_base() + static_cast<std::uint64_t>(id);
  }

  /// A number that looks random, is not 0, and differs from all that this node has drawn.
  std::uint64_t draw() {
    std::uint64_t mixed = incarnation + ++commons->draws * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    mixed ^= mixed >> 32;
    return mixed == 0 ? draw() : mixed;
  }
  link_id next_link_id() { return link_id{++commons->links_made}; }
  /// This node's hello, without the dialer's fields.
  hello greeting(const ip_address& from, const ip_address& to) const {
    return {.features = (rdma_unavailable.empty() ? feature_rdma : 0) | features,
            .node_id = node_id,
            .incarnation = incarnation,
            .from = from,
            .to = to,
            .release = commons->release};
  }
};

} // namespace rdsd
