#pragma once

#include "actors/runtime/mail.hpp"

/// Every actor's contract: the messages that it takes. messages.hpp says what each one means.
namespace rdsd {

using socket_actor =
    rt::actor_of<struct channel_ready, struct delivery, struct flow_report, struct local_offer,
                 struct local_verdict, struct doorbell, struct flow_congestion,
                 struct route_granted, struct route_lost, struct port_granted, struct share_request,
                 struct hung_up, struct linger_expired, struct deadline_passed, struct peer_news,
                 struct destination_closed, struct status_query>;

using connection_actor =
    rt::actor_of<struct flow_offer, struct frames_received, struct delivery_verdict,
                 struct packet_sent, struct port_cleared, struct flow_open, struct flow_cancel,
                 struct flow_end, struct link_ready, struct link_lost, struct join_group,
                 struct stall_check, struct ack_machine_ended, struct port_closed,
                 struct runs_inherited, struct retire, struct status_query>;

using ack_actor = rt::actor_of<struct ack_owed, struct ack_carried, struct packet_sent,
                               struct ack_delay_over, struct retire>;

using link_group_actor =
    rt::actor_of<struct transmit, struct link_demand, struct return_borrowed, struct enroll,
                 struct withdraw, struct link_offered, struct link_closed, struct dial_ended,
                 struct redial, struct reset_link, struct retire, struct status_query>;

/// What every link takes, whatever its transport, after that transport's own frequent messages.
template <class... Own>
using link_actor_with =
    rt::actor_of<struct transmit, Own..., struct return_borrowed, struct link_attach,
                 struct link_adopt, struct link_close, struct handshake_overdue>;
using link_actor = link_actor_with<>;

using node_actor =
    rt::actor_of<struct doorbell, struct route_wanted, struct source_request, struct route_released,
                 struct port_lookup, struct open_request, struct bind_request, struct find_request,
                 struct port_released, struct socket_ended, struct link_greeted,
                 struct connection_wanted, struct connection_ended, struct link_group_ended,
                 struct reset_request, struct status_request, struct session_change,
                 struct idle_check>;

} // namespace rdsd
