#pragma once

#include "actors/counters.hpp"

#include <array>
#include <string_view>
#include <utility>

namespace rdsd::metrics {

inline constexpr auto counter_help = std::to_array<std::pair<counter, std::string_view>>({
    {counter::datagrams_sent,
     "Datagrams transmitted for the first time, or handed to a local socket."},
    {counter::datagrams_resent, "Datagrams transmitted again after a link broke."},
    {counter::datagrams_acknowledged,
     "Datagrams of this node's sockets that reached their socket."},
    {counter::datagrams_refused, "Datagrams of this node's sockets that were never delivered."},
    {counter::datagrams_in_doubt,
     "Datagrams of this node's sockets that may not have been delivered."},
    {counter::datagrams_delivered, "Datagrams put into this node's sockets."},
    {counter::datagrams_unread_at_close, "Delivered datagrams that died unread with their socket."},
    {counter::duplicates_dropped, "Datagrams that arrived a second time."},
    {counter::refusals_no_socket, "Arriving datagrams refused because the port was unbound."},
    {counter::refusals_busy, "Arriving datagrams turned back by a full socket."},
    {counter::pings_answered, "Datagrams to port 0 that were answered."},
    {counter::packets_sent, "Packets given to links; one may hold many datagrams."},
    {counter::bare_acks_sent, "Acknowledgements sent alone."},
    {counter::acks_piggybacked, "Acknowledgements sent with data."},
    {counter::ports_congested, "Times that a local port became congested."},
    {counter::links_established, "Links that came up."},
    {counter::links_lost, "Links that failed or were reset after they had come up."},
    {counter::dials_failed, "Dials that made no link."},
    {counter::links_rejected, "Incoming links that were turned away."},
    {counter::malformed_frames, "Protocol violations by peers."},
    {counter::peer_restarts, "Times that a peer came back without its state."},
    {counter::authentication_failures, "Links that ended over a missing or wrong key."},
    {counter::addresses_refused, "Links and destinations that the allow-lists kept out."},
    {counter::reloads, "Reloads of the settings that took effect."},
    {counter::reloads_refused, "Reloads that changed nothing, because something was wrong."},
    {counter::links_revoked, "Links closed because the reloaded settings did not allow them."},
    {counter::failovers, "Connections that went to another link because theirs was lost."},
    {counter::connections_moved, "Connections that left a link that was still up."},
    {counter::probes_sent, "Probes of links."},
    {counter::links_silent, "Links that were lost because they stopped answering probes."},
    {counter::sends_buffer_full, "Sends of compatible sockets that found the send buffer full."},
    {counter::sends_port_congested, "Sends of compatible sockets that failed with ENOBUFS."},
    {counter::sends_port_awaited, "Sends of compatible sockets that waited for a congested port."},
    {counter::congestion_updates,
     "Times that a flow was told that its port had congested or cleared."},
    {counter::kernel_maps_sent, "Congestion maps sent to kernel peers."},
    {counter::kernel_maps_received, "Congestion maps received from kernel peers."},
    {counter::kernel_proofs_asked, "Pings whose pong shows that a kernel has read our datagrams."},
    {counter::kernel_links_paused,
     "Times that a kernel's link was left unread, as it overran a socket."},
    {counter::kernel_knocks, "Connections that ended without a byte, and were called back."},
    {counter::sockets_opened, "Sockets that clients made."},
    {counter::corrupt_channels, "Sockets dropped because their shared memory was invalid."},
    {counter::bad_requests, "Invalid requests on the Unix socket."},
    {counter::actor_failures, "Faults inside the daemon; each costs one link or one client."},
    {counter::refusals_user_limit, "Requests refused because a user was at a limit."},
    {counter::refusals_shortage,
     "Requests and peers refused because the node was short of something."},
    {counter::sockets_over_limit,
     "Sockets dropped for growing far past their user's limit of memory."},
    {counter::rdma_sends, "RDMA send requests posted."},
    {counter::rdma_sends_inline, "RDMA send requests that carried their bytes inline."},
    {counter::rdma_sends_signalled, "RDMA send requests that asked for a completion."},
    {counter::rdma_doorbells, "Calls that posted a chain of RDMA send requests."},
    {counter::rdma_limit_events, "Times that a shared receive queue reported running low."},
    {counter::rdma_receive_buffers_added, "Buffers added to RDMA receive pools."},
    {counter::rdma_receive_buffers_removed, "Buffers removed from RDMA receive pools."},
    {counter::rdma_devices_removed, "RDMA devices that went away while in use."},
    {counter::rdma_credit_updates, "RDMA sends that carried only credits."},
    {counter::rdma_completions, "RDMA completions polled."},
    {counter::rdma_refills, "Refills of RDMA receive queues."},
    {counter::rdma_refills_capped, "Refills of a queue that the memory cap left short of buffers."},
    {counter::rdma_bytes_zero_copy, "Bytes sent over RDMA straight from a sender's channel."},
    {counter::rdma_bytes_copied, "Bytes copied into RDMA send buffers."},
    {counter::rdma_channel_registrations, "Parts of channels registered with an RDMA device."},
});

static_assert(counter_help.size() == counter_names.size(), "each counter needs a line of help");

} // namespace rdsd::metrics
