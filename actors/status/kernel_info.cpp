#include "actors/status/kernel_info.hpp"

#include "transport/rdma/limits.hpp"

#include <linux/rds.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace rdsd {
namespace {

/// Of the whole node. Each socket has an equal share.
constexpr std::uint32_t max_listed_datagrams = 65536;

/// Builds an array of Linux's structures. Those for IPv4 take only what is about IPv4.
template <class Entry, bool IsV4>
class array_of {
public:
  /// `fill` gets an entry of zeroes.
  template <class Fill>
  void add(const ip_address& about, Fill fill) {
    if (IsV4 && !about.is_v4())
      return;
    Entry entry;
    std::memset(&entry, 0, sizeof entry);
    fill(entry);
    bytes_.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }

  static auto address(const ip_address& of) {
    std::conditional_t<IsV4, std::uint32_t, in6_addr> last{};
    std::memcpy(&last, &of.bytes[of.bytes.size() - sizeof last], sizeof last);
    return last;
  }

  info_array finish() { return {std::move(bytes_), sizeof(Entry)}; }

private:
  std::string bytes_;
};

template <class Entry>
void set_tos(Entry& entry, unsigned tos) {
  if constexpr (requires { entry.tos; })
    entry.tos = static_cast<std::uint8_t>(tos);
}

/// Those of Linux's counters that mean something here, in its order.
info_array counters(const node_status& status, const std::vector<loop_status>& loops) {
  const auto total = [&loops](counter which) {
    std::uint64_t sum = 0;
    for (const auto& each : loops)
      sum += (*each.counters)[which];
    return sum;
  };
  std::uint64_t unread = total(counter::datagrams_unread_at_close);
  std::uint64_t accepted = total(counter::datagrams_acknowledged) +
                           total(counter::datagrams_refused) + total(counter::datagrams_in_doubt);
  for (const auto& each : status.sockets) {
    unread += each.unread_datagrams;
    accepted += each.unacknowledged_datagrams;
  }
  const auto queued = total(counter::datagrams_delivered);

  array_of<rds_info_counter, false> all;
  const auto add = [&all](std::string_view name, std::uint64_t value) {
    all.add({}, [&](rds_info_counter& entry) {
      std::memcpy(entry.name, name.data(), name.size());
      entry.value = value;
    });
  };
  add("conn_reset", total(counter::links_lost));
  add("recv_drop_bad_checksum", total(counter::malformed_frames));
  add("recv_drop_old_seq", total(counter::duplicates_dropped));
  add("recv_drop_no_sock", total(counter::refusals_no_socket));
  add("recv_drop_dead_sock", total(counter::datagrams_unread_at_close));
  add("recv_delivered", queued - std::min(queued, unread));
  add("recv_queued", queued);
  add("recv_delayed_retry", total(counter::refusals_busy));
  add("recv_ping", total(counter::pings_answered));
  add("send_queue_full", total(counter::sends_buffer_full));
  add("send_queued", accepted);
  add("send_pong", total(counter::pings_answered));
  add("cong_update_queued", total(counter::ports_congested));
  add("cong_update_received", total(counter::congestion_updates));
  add("cong_send_error", total(counter::sends_port_congested));
  add("cong_send_blocked", total(counter::sends_port_awaited));
  return all.finish();
}

template <class Entry, bool IsV4>
info_array connections(const node_status& status) {
  std::map<ip_address, const peer_status*> peers;
  for (const auto& peer : status.peers)
    for (const auto& address : peer.addresses)
      peers[address] = &peer;
  array_of<Entry, IsV4> all;
  for (const auto& each : status.connections)
    all.add(each.key.local, [&](Entry& entry) {
      const auto* peer = peers[each.key.remote];
      // The links that are in use come first.
      const bool over_rdma = peer != nullptr && !peer->links.empty() &&
                             peer->links.front().path.transport == transport_kind::rdma;
      const std::string_view transport = over_rdma ? "infiniband" : "tcp";
      entry.next_tx_seq = each.sent + 1;
      entry.next_rx_seq = each.received + 1;
      entry.laddr = all.address(each.key.local);
      entry.faddr = all.address(each.key.remote);
      std::memcpy(entry.transport, transport.data(), transport.size());
      if (each.up)
        entry.flags = RDS_INFO_CONNECTION_FLAG_CONNECTED;
      else if (peer != nullptr && peer->dialing)
        entry.flags = RDS_INFO_CONNECTION_FLAG_CONNECTING;
      set_tos(entry, each.key.traffic_class);
    });
  return all.finish();
}

enum class queue : std::uint8_t { unsent, unacknowledged, unread };

template <class Entry, bool IsV4>
info_array messages(const node_status& status, queue wanted) {
  // A socket knows what it has offered, and its connections how much of all that is in flight.
  std::map<ip_address, std::uint64_t> in_flight;
  for (const auto& each : status.connections)
    in_flight[each.key.remote] += each.sent - each.acknowledged;
  const auto queue_of = [&in_flight](const datagram_status& sent) {
    auto& left = in_flight[sent.peer.address];
    if (!sent.is_offered || left == 0)
      return queue::unsent;
    --left;
    return queue::unacknowledged;
  };

  array_of<Entry, IsV4> all;
  for (const auto& socket : status.sockets)
    for (const auto& each : wanted == queue::unread ? socket.unread : socket.unacknowledged)
      if (socket.bound && (wanted == queue::unread || queue_of(each) == wanted))
        all.add(each.peer.address, [&](Entry& entry) {
          entry.seq = each.number;
          entry.len = each.bytes;
          entry.laddr = all.address(socket.bound->address);
          entry.faddr = all.address(each.peer.address);
          entry.lport = htons(socket.bound->port);
          entry.fport = htons(each.peer.port);
          set_tos(entry, socket.tos);
        });
  return all.finish();
}

template <class Entry, bool IsV4>
info_array sockets(const node_status& status) {
  array_of<Entry, IsV4> all;
  for (const auto& each : status.sockets) {
    const auto bound = each.bound.value_or(endpoint{});
    const auto connected = each.connected.value_or(endpoint{});
    if (!each.lingering)
      all.add(bound.address, [&](Entry& entry) {
        entry.sndbuf = static_cast<std::uint32_t>(each.send_buffer_bytes);
        entry.rcvbuf = static_cast<std::uint32_t>(each.receive_buffer_bytes);
        entry.bound_addr = all.address(bound.address);
        entry.bound_port = htons(bound.port);
        entry.connected_addr = all.address(connected.address);
        entry.connected_port = htons(connected.port);
        entry.inum = each.inode;
      });
  }
  return all.finish();
}

template <class Entry, bool IsV4, class Fill>
info_array links(const node_status& status, transport_kind transport, Fill fill) {
  array_of<Entry, IsV4> all;
  for (const auto& peer : status.peers)
    for (const auto& link : peer.links)
      if (link.is_up && link.path.transport == transport)
        all.add(link.local.address, [&](Entry& entry) {
          fill(entry, link, all.address(link.local.address), all.address(link.remote.address));
        });
  return all.finish();
}

/// The rest of the structure is about the inside of Linux's TCP transport.
template <class Entry, bool IsV4>
info_array tcp_links(const node_status& status) {
  return links<Entry, IsV4>(status, transport_kind::tcp,
                            [](Entry& entry, const link_status& link, auto local, auto remote) {
                              entry.local_addr = local;
                              entry.local_port = htons(link.local.port);
                              entry.peer_addr = remote;
                              entry.peer_port = htons(link.remote.port);
                            });
}

template <class Entry, bool IsV4>
info_array rdma_links(const node_status& status) {
  return links<Entry, IsV4>(status, transport_kind::rdma,
                            [](Entry& entry, const link_status& link, auto local, auto remote) {
                              entry.src_addr = local;
                              entry.dst_addr = remote;
                              // On RoCE an address is its own GID.
                              std::ranges::copy(link.local.address.bytes, entry.src_gid);
                              std::ranges::copy(link.remote.address.bytes, entry.dst_gid);
                              entry.max_send_wr = rdma::send_queue_depth;
                              entry.max_recv_wr = rdma::max_credits;
                              entry.max_send_sge = rdma::max_send_pieces;
                            });
}

} // namespace

std::uint32_t datagrams_listed_for(int option) {
  const bool lists = (option >= RDS_INFO_SEND_MESSAGES && option <= RDS_INFO_RECV_MESSAGES) ||
                     (option >= RDS6_INFO_SEND_MESSAGES && option <= RDS6_INFO_RECV_MESSAGES);
  return lists ? max_listed_datagrams : 0;
}

result<info_array> kernel_info(int option, const node_status& status,
                               const std::vector<loop_status>& loops, bool has_rdma) {
  switch (option) {
  case RDS_INFO_COUNTERS:
    return counters(status, loops);
  case RDS_INFO_CONNECTIONS:
    return connections<rds_info_connection, true>(status);
  case RDS6_INFO_CONNECTIONS:
    return connections<rds6_info_connection, false>(status);
  case RDS_INFO_SEND_MESSAGES:
    return messages<rds_info_message, true>(status, queue::unsent);
  case RDS6_INFO_SEND_MESSAGES:
    return messages<rds6_info_message, false>(status, queue::unsent);
  case RDS_INFO_RETRANS_MESSAGES:
    return messages<rds_info_message, true>(status, queue::unacknowledged);
  case RDS6_INFO_RETRANS_MESSAGES:
    return messages<rds6_info_message, false>(status, queue::unacknowledged);
  case RDS_INFO_RECV_MESSAGES:
    return messages<rds_info_message, true>(status, queue::unread);
  case RDS6_INFO_RECV_MESSAGES:
    return messages<rds6_info_message, false>(status, queue::unread);
  case RDS_INFO_SOCKETS:
    return sockets<rds_info_socket, true>(status);
  case RDS6_INFO_SOCKETS:
    return sockets<rds6_info_socket, false>(status);
  case RDS_INFO_TCP_SOCKETS:
    return tcp_links<rds_info_tcp_socket, true>(status);
  case RDS6_INFO_TCP_SOCKETS:
    return tcp_links<rds6_info_tcp_socket, false>(status);
  case RDS_INFO_IB_CONNECTIONS:
  case RDS6_INFO_IB_CONNECTIONS:
    if (!has_rdma)
      return failure{ENOPROTOOPT, "the node has no RDMA"};
    return option == RDS_INFO_IB_CONNECTIONS ? rdma_links<rds_info_rdma_connection, true>(status)
                                             : rdma_links<rds6_info_rdma_connection, false>(status);
  default:
    return failure{ENOPROTOOPT, "the node has no such information"};
  }
}

} // namespace rdsd
