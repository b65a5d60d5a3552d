#include "api/client/compatible/sending.hpp"

#include "api/client/buffers.hpp"
#include "api/client/compatible/addresses.hpp"
#include "api/client/compatible/wake_up.hpp"
#include "api/client/control_messages.hpp"
#include "api/client/linux_extras.hpp"
#include "api/client/options/linux_options.hpp"
#include "api/client/send_rules.hpp"

#include <linux/rds.h>

namespace rdsd::client::compatible {
namespace {

using channel::admission;
using channel::setback;

void count(client_socket& socket, setback what) {
  ++socket.state().send.setbacks[static_cast<std::size_t>(what)];
}

int check_flags(int flags) {
  return (flags & ~(MSG_DONTWAIT | MSG_ZEROCOPY)) == 0
             ? 0
             : fail(EOPNOTSUPP, "cannot send: only MSG_DONTWAIT and MSG_ZEROCOPY are supported");
}

int check_contents(const client_socket& socket, const msghdr& message, int flags,
                   linux_extras& extras) {
  const auto size = size_of(buffers_of(message));
  if (for_each_control_message(message, [](int /*type*/, byte_view /*data*/) { return 0; }) != 0)
    return -1;
  if (check_size(socket, size) != 0)
    return -1;
  if ((flags & MSG_ZEROCOPY) != 0 &&
      (socket.state().annotations & channel::annotation::completions) != 0 &&
      transport_of(socket) != RDS_TRANS_TCP)
    return fail(EOPNOTSUPP, "cannot send: MSG_ZEROCOPY needs the TCP transport");
  if (for_each_control_message(message, std::bind_front(&linux_extras::take, &extras)) != 0 ||
      extras.check(socket, size, flags) != 0)
    return -1;
  return check_buffers(buffers_of(message));
}

/// SO_SNDTIMEO bounds only the wait for room.
template <class Attempt>
int await_admission(client_socket& socket, const endpoint& destination, admission verdict,
                    Attempt attempt) {
  std::optional<deadline> until;
  while (verdict == admission::full || verdict == admission::congested) {
    const auto obstacle = verdict;
    const bool is_full = obstacle == admission::full;
    count(socket, is_full ? setback::buffer_full : setback::port_awaited);
    if (is_full && !until)
      until = deadline::from_option(socket.state().send_timeout_us);
    const auto is_past = [&] { return (verdict = attempt(false)) != obstacle; };
    if (const int error =
            wait_for_progress(socket, is_full ? *until : deadline::never(), std::ref(is_past)))
      return fail_waiting(error, is_full ? "room in the send buffer"
                                         : "congested " + to_string(destination));
  }
  return verdict == admission::accepted ? 0 : fail_for(verdict, destination);
}

int admit(client_socket& socket, const endpoint& destination, const channel::contents& datagram,
          int flags) {
  const auto attempt = [&](bool will_poll) {
    return socket.sending().try_send(destination, datagram, will_poll);
  };
  auto verdict = attempt((flags & MSG_DONTWAIT) != 0);
  if (verdict == admission::accepted)
    return 0;
  if ((flags & MSG_DONTWAIT) == 0 && !socket.is_nonblocking())
    return await_admission(socket, destination, verdict, attempt);
  if (socket.has_hung_up())
    return fail_waiting(ENETDOWN, {});
  if ((flags & MSG_DONTWAIT) == 0 && (verdict = attempt(true)) == admission::accepted)
    return 0;
  count(socket, verdict == admission::congested ? setback::port_congested : setback::buffer_full);
  return fail_for(verdict, destination);
}

} // namespace

ssize_t send(client_socket& socket, const msghdr& message, int flags, std::uint64_t cookie) {
  if (message.msg_name != nullptr && check_name(message.msg_name, message.msg_namelen) != 0)
    return -1;
  if (message.msg_control == nullptr && message.msg_controllen != 0)
    return fail(EFAULT, "cannot send: the control buffer is a bad pointer");
  if (check_flags(flags) != 0)
    return -1;
  const auto destination = choose_destination(
      socket, static_cast<const sockaddr*>(message.msg_name), message.msg_namelen);
  linux_extras extras;
  if (!destination || check_contents(socket, message, flags, extras) != 0 ||
      check_alive(socket) != 0)
    return -1;
  note_send(socket, destination->port);
  const auto parts = buffers_of(message);
  const channel::contents datagram{parts, static_cast<std::uint32_t>(size_of(parts)), cookie,
                                   terms_for(socket, send_terms{}.deadline)};
  if (admit(socket, *destination, datagram, flags) != 0)
    return -1;
  extras.conclude(socket);
  return datagram.size;
}

} // namespace rdsd::client::compatible
