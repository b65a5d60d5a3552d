#pragma once

#include "actors/runtime/mail.hpp"

/// Every actor's contract: the messages that it takes. messages.hpp says what each one means.
namespace rdsd {

using socket_actor =
    rt::actor_of<struct channel_ready, struct delivery, struct flow_report, struct local_offer,
                 struct local_verdict, struct doorbell, struct flow_congestion,
                 struct route_granted, struct route_lost, struct port_granted, struct hung_up,
                 struct linger_expired, struct deadline_passed, struct peer_news,
                 struct destination_closed, struct flow_drained, struct measure_due,
                 struct user_review, struct node_answer, struct standing_changed,
                 struct status_query>;

using connection_actor =
    rt::actor_of<struct flow_offer, struct frames_received, struct delivery_verdict,
                 struct packet_sent, struct kernel_input, struct kernel_check,
                 struct kernel_link_ready, struct kernel_link_closing, struct kernel_link_lost,
                 struct class_unserved, struct port_cleared, struct flow_open, struct flow_cancel,
                 struct flow_end, struct flow_regraded, struct link_ready, struct link_lost,
                 struct join_group, struct stall_check, struct ack_machine_ended,
                 struct port_closed, struct runs_inherited, struct node_answer, struct turn_granted,
                 struct flow_leaving, struct retire, struct status_query>;

using ack_actor = rt::actor_of<struct ack_owed, struct ack_carried, struct packet_sent,
                               struct ack_delay_over, struct retire>;

using link_group_actor =
    rt::actor_of<struct transmit, struct link_demand, struct return_borrowed, struct enroll,
                 struct withdraw, struct link_offered, struct link_closed, struct dial_ended,
                 struct lane_stalled, struct link_heard, struct link_news, struct tag_freed,
                 struct health_tick, struct idle_tick, struct review_due, struct rails_changed,
                 struct steer_links, struct follow_settings, struct kernel_link_offered,
                 struct kernel_knock, struct wind_down, struct reset_link, struct retire,
                 struct status_query>;

/// What every link takes, whatever its transport, after that transport's own frequent messages.
template <class... Own>
using link_actor_with =
    rt::actor_of<struct transmit, Own..., struct return_borrowed, struct link_attach,
                 struct turn_wish, struct turn_over, struct turn_due, struct link_check,
                 struct link_adopt, struct link_close, struct handshake_overdue>;
using link_actor = link_actor_with<>;

/// The same for a link in the kernel's dialect.
template <class... Own>
using kernel_link_actor_with =
    rt::actor_of<struct transmit, Own..., struct return_borrowed, struct link_pause,
                 struct kernel_link_adopt, struct link_close, struct handshake_overdue>;
using kernel_link_actor = kernel_link_actor_with<>;

using node_actor =
    rt::actor_of<struct doorbell, struct route_wanted, struct source_request, struct route_released,
                 struct port_lookup, struct name_request, struct sidr_query, struct open_request,
                 struct bind_request, struct share_request, struct port_released,
                 struct socket_ended, struct link_greeted, struct connection_wanted,
                 struct connection_ended, struct link_group_ended, struct host_changed,
                 struct peer_rails, struct steer_request, struct reset_request,
                 struct status_request, struct session_change, struct idle_check, struct review_due,
                 struct drain, struct kernel_link_offered, struct kernel_knock,
                 struct knock_unanswered, struct class_unserved, struct wind_down,
                 struct wind_down_check, struct review_wanted, struct settings_changed>;

} // namespace rdsd
