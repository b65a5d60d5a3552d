#include "integration/harness/client.hpp"

#include "integration/harness/verdict.hpp"

#include <array>
#include <cstring>

namespace rdsd::harness {
namespace {

template <class Number>
Number succeeded(Number returned, std::string_view call) {
  if (returned < 0)
    throw std::runtime_error{system_failure(call).text + " (" + rds_last_error() + ')'};
  return returned;
}

endpoint endpoint_of(const sockaddr* name, socklen_t length) {
  if (const auto where = endpoint::from(name, length))
    return *where;
  throw std::runtime_error{"the library gave a malformed socket address"};
}

ssize_t send_to(int fd, const endpoint& to, std::string_view payload, int flags,
                std::uint64_t cookie) {
  const auto name = to.to_socket_address();
  const auto sent =
      cookie == 0 ? rds_sendto(fd, payload.data(), payload.size(), flags, name.get(), name.length)
                  : rds_sendto_cookie(fd, payload.data(), payload.size(), flags, name.get(),
                                      name.length, cookie);
  if (sent >= 0 && static_cast<std::size_t>(sent) != payload.size())
    throw std::runtime_error{"a send returned another size than its datagram's"};
  return sent;
}

} // namespace

client::client(const node& home, const endpoint& where) : client(unbound(home, SOCK_CLOEXEC)) {
  set_timeout(SO_SNDTIMEO, patience());
  set_timeout(SO_RCVTIMEO, patience());
  succeeded(-try_bind(where), "rds_bind");
}

client client::unbound(const node& home, int type_flags) {
  const daemon_choice choice{home.socket_path()};
  return client{succeeded(rds_socket(AF_RDS, SOCK_SEQPACKET | type_flags, 0), "rds_socket")};
}

void client::close() {
  if (fd_ >= 0 && rds_close(std::exchange(fd_, -1)) != 0)
    record_failure(rds_last_error());
}

int client::try_bind(const endpoint& where) const {
  const auto name = where.to_socket_address();
  return error_of(rds_bind(fd_, name.get(), name.length));
}

endpoint client::name() const {
  socket_address name;
  succeeded(rds_getsockname(fd_, name.get(), &name.length), "rds_getsockname");
  return endpoint_of(name.get(), name.length);
}

void client::send(const endpoint& to, std::string_view payload, std::uint64_t cookie) const {
  succeeded(send_to(fd_, to, payload, 0, cookie), "rds_sendto");
}

int client::try_send(const endpoint& to, std::string_view payload, std::uint64_t cookie) const {
  return error_of(send_to(fd_, to, payload, MSG_DONTWAIT, cookie));
}

int client::try_send_with_deadline(const endpoint& to, std::string_view payload,
                                   std::uint64_t cookie, std::uint64_t deadline_ms) const {
  auto name = to.to_socket_address();
  iovec part{const_cast<char*>(payload.data()), payload.size()};
  alignas(cmsghdr) std::array<char, 2 * CMSG_SPACE(sizeof cookie)> control{};
  msghdr message{name.get(), name.length, &part, 1, control.data(), control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  for (const auto& [type, value] :
       {std::pair{RDSD_CMSG_COOKIE, cookie}, std::pair{RDSD_CMSG_DEADLINE_MS, deadline_ms}}) {
    *header = {CMSG_LEN(sizeof value), SOL_RDS, type};
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
    header = CMSG_NXTHDR(&message, header);
  }
  return error_of(rds_sendmsg(fd_, &message, MSG_DONTWAIT));
}

received_datagram client::receive() const {
  if (auto datagram = receive(0))
    return std::move(*datagram);
  throw std::runtime_error{"a receive that may wait gave EAGAIN"};
}

std::optional<received_datagram> client::try_receive() const {
  return receive(MSG_DONTWAIT);
}

std::optional<received_datagram> client::receive(int flags) const {
  // One call per datagram, so that threads can share a socket. Only pages in use are touched.
  using any_datagram = std::array<char, RDSD_MAX_DATAGRAM>;
  thread_local const auto buffer = std::make_unique_for_overwrite<any_datagram>();
  socket_address from;
  const auto size =
      rds_recvfrom(fd_, buffer->data(), buffer->size(), flags, from.get(), &from.length);
  if (size < 0 && errno == EAGAIN)
    return std::nullopt;
  return received_datagram{
      {buffer->data(), static_cast<std::size_t>(succeeded(size, "rds_recvfrom"))},
      endpoint_of(from.get(), from.length)};
}

int client::flush(int timeout_ms) const {
  return error_of(rds_flush(fd_, timeout_ms));
}

int client::flush_to(const endpoint& to, int timeout_ms) const {
  const auto name = to.to_socket_address();
  return error_of(rds_flush_to(fd_, name.get(), name.length, timeout_ms));
}

void client::cancel(const endpoint& to) const {
  const auto name = to.to_socket_address();
  succeeded(rds_cancel(fd_, name.get(), name.length), "rds_cancel");
}

void client::resume(const endpoint& to) const {
  const auto name = to.to_socket_address();
  succeeded(rds_resume(fd_, name.get(), name.length), "rds_resume");
}

rds_backlog client::backlog() const {
  rds_backlog backlog{};
  succeeded(rds_get_backlog(fd_, nullptr, 0, &backlog), "rds_get_backlog");
  return backlog;
}

rds_backlog client::backlog(const endpoint& to) const {
  const auto name = to.to_socket_address();
  rds_backlog backlog{};
  succeeded(rds_get_backlog(fd_, name.get(), name.length, &backlog), "rds_get_backlog");
  return backlog;
}

int client::enable_events() const {
  return succeeded(rds_event_fd(fd_), "rds_event_fd");
}

rds_event client::next_event() const {
  rds_event event{};
  succeeded(rds_next_event(fd_, &event, patience_ms()), "rds_next_event");
  return event;
}

std::optional<rds_event> client::try_next_event() const {
  rds_event event{};
  const int returned = rds_next_event(fd_, &event, 0);
  if (returned < 0 && errno == EAGAIN)
    return std::nullopt;
  succeeded(returned, "rds_next_event");
  return event;
}

void client::set_timeout(int option, std::chrono::milliseconds limit) const {
  set_option(SOL_SOCKET, option, timeval{limit.count() / 1000, limit.count() % 1000 * 1000});
}

void client::set_option_bytes(int level, int option, const void* value, socklen_t length) const {
  succeeded(rds_setsockopt(fd_, level, option, value, length), "rds_setsockopt");
}

void client::get_option_bytes(int level, int option, void* value, socklen_t length) const {
  socklen_t written = length;
  succeeded(rds_getsockopt(fd_, level, option, value, &written), "rds_getsockopt");
  if (written != length)
    throw std::runtime_error{"rds_getsockopt gave a value of another size"};
}

endpoint destination_of(const rds_event& event) {
  return endpoint_of(&event.destination.any, event.destination_length);
}

} // namespace rdsd::harness
