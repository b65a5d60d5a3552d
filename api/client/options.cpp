#include "api/client/entry.hpp"

using namespace rdsd;
using namespace rdsd::client;

namespace {

static_assert(RDSD_MAX_BUFFER == channel::max_buffer_bytes);
static_assert(RDSD_MAX_DATAGRAM == max_datagram_bytes);

constexpr std::int64_t us_per_second = 1'000'000;
/// Longer timeouts count as none, which keeps deadlines from overflowing.
constexpr std::int64_t longest_timeout_seconds = std::int64_t{100} * 365 * 24 * 3600;

int unknown_option() {
  return fail(ENOPROTOOPT, "the socket has no such option");
}

/// Hands `use` the option's value as a T.
template <class T, class Use>
int with_value(const void* value, socklen_t length, Use use) {
  if (length < sizeof(T))
    return fail(EINVAL, "the option's value is too short");
  if (value == nullptr)
    return fail(EFAULT, "the option's value is a null pointer");
  T copy{};
  std::memcpy(&copy, value, sizeof copy);
  return use(copy);
}

int set_timeout(channel::shared<std::int64_t>& option, timeval span) {
  if (span.tv_usec < 0 || span.tv_usec >= us_per_second)
    return fail(EDOM, "the timeout's microseconds are out of range");
  if (span.tv_sec < 0) // Linux takes this to mean no waiting.
    option = 1;
  else
    option = span.tv_sec > longest_timeout_seconds ? 0 : span.tv_sec * us_per_second + span.tv_usec;
  return 0;
}

int set_socket_option(client_socket& socket, int option, const void* value, socklen_t length) {
  auto& state = socket.state();
  switch (option) {
  case SO_SNDBUF:
  case SO_RCVBUF:
    return with_value<std::uint32_t>(value, length, [&](std::uint32_t bytes) {
      (option == SO_SNDBUF ? state.send_buffer : state.receive_buffer) =
          channel::header::within_limits(bytes);
      channel::ask_node(state, socket, channel::request::limits_changed);
      return 0;
    });
  case SO_SNDTIMEO:
  case SO_RCVTIMEO:
    return with_value<timeval>(value, length, [&](timeval span) {
      return set_timeout(option == SO_SNDTIMEO ? state.send_timeout_us : state.receive_timeout_us,
                         span);
    });
  case SO_LINGER:
    return with_value<linger>(value, length, [&](linger wish) {
      if (wish.l_onoff != 0 && wish.l_linger < 0)
        return fail(EINVAL, "the time to linger is negative");
      state.linger_seconds = wish.l_onoff != 0 ? static_cast<std::uint32_t>(wish.l_linger)
                                               : channel::default_linger_seconds;
      return 0;
    });
  case SO_REUSEADDR: // A port is free as soon as its socket is closed.
    return with_value<int>(value, length, [](int /*ignored*/) { return 0; });
  default:
    return unknown_option();
  }
}

channel::shared<std::uint32_t>* flag_option(channel::header& state, int level, int option) {
  if (level == SOL_RDS && option == RDSD_RECV_SENDER_ID)
    return &state.wants_sender_id;
  return level == SOL_RDS && option == RDSD_STOP_ON_FAILURE ? &state.stops_on_failure : nullptr;
}

template <class T>
int give(T answer, void* value, socklen_t* length) {
  if (value == nullptr || length == nullptr)
    return fail(EFAULT, "there is no buffer for the option");
  if (*length < sizeof answer)
    return fail(EINVAL, "the buffer for the option is too short");
  std::memcpy(value, &answer, sizeof answer);
  *length = sizeof answer;
  return 0;
}

int get_socket_option(const channel::header& state, int option, void* value, socklen_t* length) {
  switch (option) {
  case SO_SNDBUF:
    return give(state.send_buffer_bytes(), value, length);
  case SO_RCVBUF:
    return give(state.receive_buffer_bytes(), value, length);
  case SO_SNDTIMEO:
  case SO_RCVTIMEO: {
    const std::int64_t us =
        option == SO_SNDTIMEO ? state.send_timeout_us : state.receive_timeout_us;
    return give(timeval{us / us_per_second, us % us_per_second}, value, length);
  }
  case SO_LINGER:
    return give(linger{1, static_cast<int>(state.linger_seconds)}, value, length);
  case SO_TYPE:
    return give<int>(SOCK_SEQPACKET, value, length);
  case SO_DOMAIN:
    return give<int>(AF_RDS, value, length);
  case SO_PROTOCOL:
  case SO_ERROR:
    return give(0, value, length);
  default:
    return unknown_option();
  }
}

} // namespace

int rds_setsockopt(int fd, int level, int option, const void* value, socklen_t length) {
  if (level == SOL_RDS && option == RDS_CANCEL_SENT_TO)
    return rds_cancel(fd, static_cast<const sockaddr*>(value), length);
  return with_socket(fd, [&](client_socket& socket) {
    if (level == SOL_SOCKET)
      return set_socket_option(socket, option, value, length);
    auto* flag = flag_option(socket.state(), level, option);
    if (flag == nullptr)
      return unknown_option();
    return with_value<int>(value, length, [flag](int wanted) {
      *flag = wanted != 0 ? 1 : 0;
      return 0;
    });
  });
}

int rds_getsockopt(int fd, int level, int option, void* value, socklen_t* length) {
  return with_socket(fd, [&](client_socket& socket) {
    if (level == SOL_SOCKET)
      return get_socket_option(socket.state(), option, value, length);
    if (level == SOL_RDS && option == RDSD_SOCKET_ID)
      return give(socket.state().id, value, length);
    if (const auto* flag = flag_option(socket.state(), level, option))
      return give(flag->load(), value, length);
    return unknown_option();
  });
}
