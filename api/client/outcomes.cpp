// Learning what became of datagrams: flush, cancel, backlog and events.
#include "api/client/entry.hpp"
#include "api/client/waiting.hpp"

using namespace rdsd;
using namespace rdsd::client;

namespace {

struct meaning {
  rds_reason reason;
  /// For a refusal. Any doubt is ECONNRESET.
  int error;
};

meaning meaning_of(outcome ending) {
  switch (ending) {
  case outcome::acknowledged:
    return {RDSD_REASON_NONE, 0};
  case outcome::refused_no_socket:
    return {RDSD_REASON_NO_SOCKET, ECONNREFUSED};
  case outcome::refused_cancelled:
    return {RDSD_REASON_CANCELLED, ECANCELED};
  case outcome::refused_no_route:
    return {RDSD_REASON_NO_ROUTE, ENETUNREACH};
  case outcome::refused_node_limit:
    return {RDSD_REASON_NODE_LIMIT, ENOSPC};
  case outcome::refused_user_limit:
    return {RDSD_REASON_USER_LIMIT, EDQUOT};
  case outcome::refused_partition:
    return {RDSD_REASON_PARTITION, EACCES};
  case outcome::refused_deadline:
    return {RDSD_REASON_DEADLINE, ETIME};
  case outcome::refused_flow_stopped:
    return {RDSD_REASON_FLOW_STOPPED, EPIPE};
  case outcome::in_doubt_deadline:
    return {RDSD_REASON_DEADLINE, ECONNRESET};
  case outcome::in_doubt_flow_stopped:
    return {RDSD_REASON_FLOW_STOPPED, ECONNRESET};
  case outcome::in_doubt_cancelled:
    return {RDSD_REASON_CANCELLED, ECONNRESET};
  case outcome::in_doubt_peer_restarted:
    return {RDSD_REASON_PEER_RESTARTED, ECONNRESET};
  case outcome::in_doubt_node_fault:
    break;
  }
  return {RDSD_REASON_NODE_FAULT, ECONNRESET};
}

int flush(client_socket& socket, const std::optional<endpoint>& destination, int timeout_ms) {
  auto& queue = socket.sending();
  auto pending = queue.flush(destination);
  if (const int error = wait_for_progress(socket, deadline::from_ms(timeout_ms),
                                          [&] { return queue.reached(pending); }))
    return fail_waiting(error, "acknowledgements");
  const auto failed = queue.take_failure(destination);
  if (!failed)
    return 0;
  const auto [reason, error] = meaning_of(*failed);
  const std::string verdict = is_in_doubt(*failed) ? "is in doubt" : "was refused";
  return fail(error, "a datagram " + verdict + ": " + rds_reason_text(reason));
}

/// For what the node does without its peers. That is soon done, so a signal does not end the wait.
template <class Condition>
int await_node(client_socket& socket, Condition is_done) {
  int error = EINTR;
  while (error == EINTR)
    error = wait_for_progress(socket, deadline::never(), is_done);
  return error == 0 ? 0 : fail_waiting(error, "the daemon");
}

rds_event describe(const channel::event& found) {
  static_assert(static_cast<int>(channel::notice_kind::writable) == RDSD_EVENT_WRITABLE &&
                static_cast<int>(channel::notice_kind::missed) == RDSD_EVENT_MISSED);
  rds_event event{
      .type = static_cast<std::uint32_t>(found.news), .cookie = found.cookie, .count = found.count};
  if (found.destination != endpoint{}) {
    event.destination_length = sizeof event.destination;
    write_name(found.destination, &event.destination, &event.destination_length);
  }
  if (found.ending) {
    const auto failed = is_in_doubt(*found.ending) ? RDSD_EVENT_IN_DOUBT : RDSD_EVENT_REFUSED;
    event.type = *found.ending == outcome::acknowledged ? RDSD_EVENT_ACKNOWLEDGED : failed;
    event.reason = meaning_of(*found.ending).reason;
  }
  return event;
}

} // namespace

int rds_flush(int fd, int timeout_ms) {
  return with_socket(fd, [&](client_socket& socket) { return flush(socket, {}, timeout_ms); });
}

int rds_flush_to(int fd, const sockaddr* to, socklen_t to_length, int timeout_ms) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto destination = destination_from(to, to_length);
    return destination ? flush(socket, destination, timeout_ms) : -1;
  });
}

int rds_cancel(int fd, const sockaddr* to, socklen_t to_length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (!socket.bound())
      return fail(ENOTCONN, "cannot cancel: the socket is not bound");
    const auto destination = destination_from(to, to_length);
    if (!destination)
      return -1;
    auto pending = socket.sending().cancel(*destination);
    return await_node(socket, [&] { return socket.sending().reached(pending); });
  });
}

int rds_resume(int fd, const sockaddr* to, socklen_t to_length) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto destination = destination_from(to, to_length);
    return destination
               ? await_node(socket, [&] { return socket.sending().try_resume(*destination); })
               : -1;
  });
}

int rds_get_backlog(int fd, const sockaddr* to, socklen_t to_length, rds_backlog* backlog) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto destination = to == nullptr ? std::nullopt : destination_from(to, to_length);
    if (to != nullptr && !destination)
      return -1;
    if (backlog == nullptr)
      return fail(EFAULT, "there is no buffer for the backlog");
    const auto found = socket.sending().backlog_of(destination);
    *backlog = {found.datagrams,      found.payload_bytes,    found.acknowledged,
                found.refused,        found.in_doubt,         found.congested ? 1U : 0U,
                found.down ? 1U : 0U, found.stopped ? 1U : 0U};
    return 0;
  });
}

int rds_event_fd(int fd) {
  return with_socket(fd, [](client_socket& socket) {
    const auto events = socket.event_fd();
    if (!events)
      return fail(events.error());
    socket.sending().enable_events();
    return *events;
  });
}

int rds_next_event(int fd, rds_event* event, int timeout_ms) {
  return with_socket(fd, [&](client_socket& socket) {
    if (socket.state().events_enabled == 0)
      return fail(EINVAL, "the event queue is off: call rds_event_fd first");
    if (event == nullptr)
      return fail(EFAULT, "there is no buffer for the event");
    const auto events = socket.event_fd();
    if (!events)
      return fail(events.error());
    const auto until = deadline::from_ms(timeout_ms);
    for (int error = 0;;) {
      if (const auto found = socket.sending().next_event()) {
        *event = describe(*found);
        return 0;
      }
      if (error != 0)
        return fail_waiting(error, "an event");
      if (timeout_ms == 0) {
        if (auto* driver = socket.driver())
          driver->poll();
        error = socket.has_hung_up() ? ENETDOWN : EAGAIN;
        continue;
      }
      if (socket.state().send.backlog() != 0)
        channel::ask_node(socket.state(), socket, channel::request::hurry);
      error = wait_for_event(socket, *events, until);
    }
  });
}

const char* rds_reason_text(uint32_t reason) {
  switch (reason) {
  case RDSD_REASON_NONE:
    return "no failure";
  case RDSD_REASON_NO_SOCKET:
    return "no socket is bound to the port";
  case RDSD_REASON_CANCELLED:
    return "cancelled";
  case RDSD_REASON_NO_ROUTE:
    return "no address of this node reaches the destination, or it is not allowed";
  case RDSD_REASON_NODE_LIMIT:
    return "the node is at its limit of peers, connections or memory";
  case RDSD_REASON_USER_LIMIT:
    return "the socket's user is at its limit of destinations (rdsd --user-destinations)";
  case RDSD_REASON_PARTITION:
    return "the sockets are not in one partition, or both are limited members";
  case RDSD_REASON_PEER_RESTARTED:
    return "the peer restarted";
  case RDSD_REASON_NODE_FAULT:
    return "a fault in this node";
  case RDSD_REASON_DEADLINE:
    return "its deadline passed";
  case RDSD_REASON_FLOW_STOPPED:
    return "an earlier failure stopped its flow";
  default:
    return "unknown reason";
  }
}
