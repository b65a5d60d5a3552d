#include "api/client/compatible/options.hpp"

#include "api/base/uncancellable.hpp"

#include <poll.h>

namespace rdsd::client::compatible {
namespace {

/// Linux stores these for any socket, and RDS never looks at them. The descriptor can do as much.
constexpr std::array idle_options{
    SO_DEBUG,     SO_REUSEADDR,    SO_REUSEPORT, SO_DONTROUTE,  SO_BROADCAST, SO_KEEPALIVE,
    SO_OOBINLINE, SO_NO_CHECK,     SO_PRIORITY,  SO_LINGER,     SO_RCVLOWAT,  SO_SNDLOWAT,
    SO_MARK,      SO_BINDTODEVICE, SO_BUSY_POLL, SO_ACCEPTCONN, SO_COOKIE,    SO_INCOMING_CPU};

bool is_idle(int option) {
  return std::ranges::find(idle_options, option) != idle_options.end();
}

/// A daemon that is frozen must not hold up a call for long. POLLOUT then comes later.
constexpr int longest_settling_ms = 2000;
constexpr int settling_step_ms = 10;

/// Has the kernel work out a buffer's size on a socket of its own, since that takes sysctls which a
/// network namespace may hide, and privileges. RDS uses half of what is stored. Without a `wish`
/// the size is the default.
int size_buffer(channel::header& state, int option, std::optional<int> wish) {
  const bool sends = option == SO_SNDBUF || option == SO_SNDBUFFORCE;
  const uncancellable to_the_end;
  const unique_fd model{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::uint32_t stored = 0;
  socklen_t length = sizeof stored;
  if (!model || (wish && setsockopt(model.get(), SOL_SOCKET, option, &*wish, sizeof *wish) != 0) ||
      getsockopt(model.get(), SOL_SOCKET, sends ? SO_SNDBUF : SO_RCVBUF, &stored, &length) != 0)
    return fail(system_failure("cannot size the socket's buffer"));
  (sends ? state.send_buffer : state.receive_buffer) = channel::header::within_limits(stored / 2);
  return 0;
}

int as_the_descriptor_does(int returned) {
  return returned == 0 ? 0 : fail(system_failure("cannot use the option"));
}

} // namespace

int set_mode(client_socket& socket, bool wanted) {
  if (wanted == socket.is_compatible())
    return 0;
  if (!wanted)
    return fail(EINVAL, "a compatible socket cannot become a native one");
  if (socket.bound() || socket.peer())
    return fail(EINVAL, "a socket that is bound or connected cannot become compatible");
  auto& state = socket.state();
  if (size_buffer(state, SO_SNDBUF, {}) != 0 || size_buffer(state, SO_RCVBUF, {}) != 0)
    return -1;
  state.linger_seconds = channel::default_linger_seconds;
  state.is_compatible = 1;
  return 0;
}

std::optional<int> set_socket_option(client_socket& socket, int option, option_value value) {
  if (is_idle(option))
    return as_the_descriptor_does(
        setsockopt(socket.fd(), SOL_SOCKET, option, value.bytes, value.length));
  if (option != SO_SNDBUF && option != SO_SNDBUFFORCE && option != SO_RCVBUF &&
      option != SO_RCVBUFFORCE)
    return std::nullopt;
  return value.as<int>([&](int wish) {
    if (size_buffer(socket.state(), option, wish) != 0)
      return -1;
    channel::ask_node(socket.state(), socket, channel::request::limits_changed);
    settle_writability(socket);
    return 0;
  });
}

std::optional<int> get_socket_option(const client_socket& socket, int option, option_buffer out) {
  if (is_idle(option))
    return as_the_descriptor_does(
        getsockopt(socket.fd(), SOL_SOCKET, option, out.bytes, out.length));
  if (option == SO_SNDBUF)
    return out.give(2 * socket.state().send_buffer_bytes());
  if (option == SO_RCVBUF)
    return out.give(2 * socket.state().receive_buffer_bytes());
  return std::nullopt;
}

void settle_writability(client_socket& socket) {
  if (!channel::has_compatible_room(socket.state()))
    return socket.sending().show_fullness();
  if (auto* driver = socket.driver()) {
    driver->poll();
    return;
  }
  const uncancellable to_the_end;
  pollfd entry{socket.fd(), POLLOUT, 0};
  // Another thread may use up the room.
  for (int waited_ms = 0; waited_ms < longest_settling_ms && socket.state().daemon_is_away == 0 &&
                          channel::has_compatible_room(socket.state());
       waited_ms += settling_step_ms)
    if (poll(&entry, 1, settling_step_ms) > 0)
      break;
}

} // namespace rdsd::client::compatible
