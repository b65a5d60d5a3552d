#include "api/client/compatible/options.hpp"
#include "api/client/compatible/addresses.hpp"
#include "api/client/options/class_choice.hpp"
#include "api/client/options/linux_options.hpp"
#include "api/client/options/partition_options.hpp"
#include "api/client/waiting.hpp"

using namespace rdsd;
using namespace rdsd::client;

namespace {

static_assert(RDSD_MAX_BUFFER == channel::max_buffer_bytes);
static_assert(RDSD_MAX_DATAGRAM == max_datagram_bytes);

constexpr std::int64_t us_per_second = 1'000'000;

int set_timeout(channel::shared<std::int64_t>& option, timeval span) {
  if (span.tv_usec < 0 || span.tv_usec >= us_per_second)
    return fail(EDOM, "the timeout's microseconds are out of range");
  if (span.tv_sec < 0) // Linux takes this to mean no waiting.
    option = 1;
  else
    option = span.tv_sec > longest_timeout.count() ? 0 : span.tv_sec * us_per_second + span.tv_usec;
  return 0;
}

int set_socket_option(client_socket& socket, int option, option_value value) {
  if (socket.is_compatible())
    if (const auto done = compatible::set_socket_option(socket, option, value))
      return *done;
  auto& state = socket.state();
  switch (option) {
  case SO_SNDBUF:
  case SO_RCVBUF:
    return value.as<std::uint32_t>([&](std::uint32_t bytes) {
      (option == SO_SNDBUF ? state.send_buffer : state.receive_buffer) =
          std::clamp(bytes, channel::min_buffer_bytes, channel::max_buffer_bytes);
      channel::ask_node(state, socket, channel::request::limits_changed);
      return 0;
    });
  case SO_SNDTIMEO:
  case SO_RCVTIMEO:
    return value.as<timeval>([&](timeval span) {
      return set_timeout(option == SO_SNDTIMEO ? state.send_timeout_us : state.receive_timeout_us,
                         span);
    });
  case SO_LINGER:
    return value.as<linger>([&](linger wish) {
      if (wish.l_onoff != 0 && wish.l_linger < 0)
        return fail(EINVAL, "the time to linger is negative");
      state.linger_seconds = wish.l_onoff != 0 ? static_cast<std::uint32_t>(wish.l_linger)
                                               : channel::default_linger_seconds;
      return 0;
    });
  case SO_REUSEADDR: // A port is free as soon as its socket is closed.
    return value.as<int>([](int /*ignored*/) { return 0; });
  default:
    return unknown_option();
  }
}

int set_poll_us(channel::header& state, int microseconds) {
  if (microseconds < RDSD_POLL_ADAPTIVE)
    return fail(EINVAL, "the time to poll is negative");
  state.poll_us = microseconds;
  state.has_poll_us = 1;
  return 0;
}

int set_own_option(client_socket& socket, int option, option_value value) {
  auto& state = socket.state();
  switch (option) {
  case RDS_CANCEL_SENT_TO:
    return socket.is_compatible()
               ? compatible::cancel(socket, value.bytes, value.length)
               : rds_cancel(socket.fd(), static_cast<const sockaddr*>(value.bytes), value.length);
  case RDSD_CLASS:
    return set_class(socket, value);
  case RDSD_COMPATIBLE:
    return value.as<int>([&](int wanted) { return compatible::set_mode(socket, wanted != 0); });
  case RDSD_POLL_US:
    return value.as<int>(std::bind_front(set_poll_us, std::ref(state)));
  case RDSD_RECV_SENDER_ID:
    return value.as<int>([&](int wanted) {
      return set_annotation(state, channel::annotation::sender_id, wanted != 0);
    });
  case RDSD_STOP_ON_FAILURE:
    return value.store_in(state.stops_on_failure);
  case RDSD_EDGE_PER_ARRIVAL:
    return value.store_in(state.receive.token.wants_repeats);
  case RDSD_PARTITION:
    return set_partition(socket, value);
  default:
    return unknown_option();
  }
}

int get_socket_option(const client_socket& socket, int option, option_buffer out) {
  if (socket.is_compatible())
    if (const auto done = compatible::get_socket_option(socket, option, out))
      return *done;
  const auto& state = socket.state();
  switch (option) {
  case SO_SNDBUF:
    return out.give(state.send_buffer_bytes());
  case SO_RCVBUF:
    return out.give(state.receive_buffer_bytes());
  case SO_SNDTIMEO:
  case SO_RCVTIMEO: {
    const std::int64_t us =
        option == SO_SNDTIMEO ? state.send_timeout_us : state.receive_timeout_us;
    return out.give(timeval{us / us_per_second, us % us_per_second});
  }
  case SO_LINGER:
    return out.give(linger{1, static_cast<int>(state.linger_seconds)});
  case SO_TYPE:
    return out.give<int>(SOCK_SEQPACKET);
  case SO_DOMAIN:
    return out.give<int>(AF_RDS);
  case SO_PROTOCOL:
  case SO_ERROR:
    return out.give(0);
  default:
    return unknown_option();
  }
}

int get_own_option(const client_socket& socket, int option, option_buffer out) {
  const auto& state = socket.state();
  switch (option) {
  case RDSD_SOCKET_ID:
    return out.give(state.id);
  case RDSD_CLASS:
    return get_class(socket, out);
  case RDSD_COMPATIBLE:
    return out.give<int>(socket.is_compatible());
  case RDSD_POLL_US:
    return out.give(poll_us_of(socket));
  case RDSD_RECV_SENDER_ID:
    return out.give<int>((state.annotations & channel::annotation::sender_id) != 0);
  case RDSD_STOP_ON_FAILURE:
    return out.give(state.stops_on_failure.load());
  case RDSD_EDGE_PER_ARRIVAL:
    return out.give(state.receive.token.wants_repeats.load());
  case RDSD_PARTITION:
    return get_partition(socket, out);
  case RDSD_MEMBERSHIP:
    return get_membership(socket, out);
  default:
    return unknown_option();
  }
}

} // namespace

int rds_setsockopt(int fd, int level, int option, const void* value, socklen_t length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (static_cast<int>(length) < 0)
      return fail(EINVAL, "the option's length is negative");
    const option_value given{value, length};
    if (const auto done = set_linux_option(socket, level, option, given))
      return *done;
    if (level == SOL_SOCKET)
      return set_socket_option(socket, option, given);
    return level == SOL_RDS ? set_own_option(socket, option, given) : unknown_option();
  });
}

int rds_getsockopt(int fd, int level, int option, void* value, socklen_t* length) {
  return with_socket(fd, [&](client_socket& socket) {
    const option_buffer out{value, length, level == SOL_SOCKET && socket.is_compatible()};
    if (const auto done = get_linux_option(socket, level, option, out))
      return *done;
    if (level == SOL_SOCKET)
      return get_socket_option(socket, option, out);
    return level == SOL_RDS ? get_own_option(socket, option, out) : unknown_option();
  });
}
