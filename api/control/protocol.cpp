#include "api/control/protocol.hpp"

#include <sys/random.h>
#include <sys/un.h>

#include <cstring>

namespace rdsd::control {
namespace {

struct alignas(cmsghdr) rights_buffer {
  std::array<std::byte, CMSG_SPACE(2 * sizeof(int))> bytes{};
};

constexpr std::string_view name_prefix{"\0rdsd:", 6};

} // namespace

int send_message(int socket, byte_view message, std::array<int, 2> attached, int flags) {
  iovec part{const_cast<std::byte*>(message.data()), message.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  rights_buffer rights;
  if (attached[0] >= 0) {
    const std::size_t size = (attached[1] >= 0 ? 2 : 1) * sizeof(int);
    header.msg_control = &rights;
    header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* entry = CMSG_FIRSTHDR(&header);
    *entry = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(entry), attached.data(), size);
  }
  while (sendmsg(socket, &header, flags | MSG_NOSIGNAL) < 0)
    if (errno != EINTR)
      return errno;
  return 0;
}

result<std::size_t> receive_message(int socket, std::span<std::byte> message, descriptors& attached,
                                    int flags) {
  iovec part{message.data(), message.size()};
  rights_buffer rights;
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
  ssize_t size = 0;
  while ((size = recvmsg(socket, &header, flags | MSG_TRUNC | MSG_CMSG_CLOEXEC)) < 0)
    if (errno != EINTR)
      return failure{errno, {}};
  if (const cmsghdr* entry = CMSG_FIRSTHDR(&header);
      entry != nullptr && entry->cmsg_type == SCM_RIGHTS) {
    std::array<int, 2> numbers{-1, -1};
    std::memcpy(numbers.data(), CMSG_DATA(entry),
                std::min(sizeof numbers, entry->cmsg_len - CMSG_LEN(0)));
    attached = {unique_fd{numbers[0]}, unique_fd{numbers[1]}};
  }
  return static_cast<std::size_t>(size);
}

int send_reply(int socket, reply answer, const failure& ending, const descriptors& attached) {
  answer.error = ending.code;
  ending.text.copy(answer.text.data(), answer.text.size() - 1);
  return send_message(socket, std::as_bytes(std::span{&answer, 1}),
                      {attached[0].get(), attached[1].get()}, MSG_DONTWAIT);
}

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t length = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer;
}

result<std::uint64_t> cookie_of(int socket) {
  std::uint64_t cookie = 0;
  socklen_t length = sizeof cookie;
  if (getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &length) != 0)
    return system_failure("cannot identify the socket");
  return cookie;
}

result<> name_node_end(int node_end, std::string_view daemon_path) {
  std::uint64_t secret = 0;
  if (getrandom(&secret, sizeof secret, 0) < 0)
    return system_failure("cannot name a socket");
  sockaddr_un name{.sun_family = AF_UNIX};
  std::string text{name_prefix};
  text.append(std::to_string(secret)).append(":");
  if (text.size() + daemon_path.size() <= sizeof name.sun_path)
    text.append(daemon_path);
  text.copy(name.sun_path, sizeof name.sun_path);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + text.size());
  if (bind(node_end, reinterpret_cast<const sockaddr*>(&name), length) != 0)
    return system_failure("cannot name a socket");
  return {};
}

result<std::string> daemon_path_of(int fd) {
  sockaddr_un name{};
  socklen_t length = sizeof name;
  if (getpeername(fd, reinterpret_cast<sockaddr*>(&name), &length) != 0 && errno == EBADF)
    return failure{EBADF, "the descriptor is not open"};
  std::string_view text;
  if (name.sun_family == AF_UNIX && length <= sizeof name)
    text = {name.sun_path, length - offsetof(sockaddr_un, sun_path)};
  const auto colon = text.find(':', name_prefix.size());
  if (!text.starts_with(name_prefix) || colon == std::string_view::npos)
    return failure{ENOTSOCK, "the descriptor is not an rdsd socket"};
  return std::string{text.substr(colon + 1)};
}

bool has_node_end(int fd) {
  sockaddr_un name{};
  socklen_t length = sizeof name;
  return getpeername(fd, reinterpret_cast<sockaddr*>(&name), &length) == 0 &&
         name.sun_family == AF_UNIX &&
         std::string_view{name.sun_path, name_prefix.size()} == name_prefix;
}

} // namespace rdsd::control
