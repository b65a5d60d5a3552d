// Sending and receiving in place.
#include "api/client/addresses.hpp"
#include "api/client/holdings.hpp"
#include "api/client/receive_rules.hpp"
#include "api/client/send_rules.hpp"

using namespace rdsd;
using namespace rdsd::client;

namespace {

static_assert(RDSD_MAX_HELD == channel::max_pins);

int check_can_hold(const void* data) {
  if (!is_plausible(data))
    return fail(EFAULT, "there is no place for the payload's address");
  if (!holdings::of_this_thread().make_room())
    return fail(ETOOMANYREFS, "this thread is at its limit of 1024 claims and borrowed datagrams");
  return 0;
}

/// Calls `end` with the claim and its socket, which is null if the descriptor has been closed. The
/// claim is over if that returns 0.
template <class End>
int end_claim(const void* data, End end) {
  return guarded([&] {
    auto& own = holdings::of_this_thread();
    auto* held = own.find(data);
    if (held == nullptr || !held->claimed.hold)
      return fail(EINVAL, "this thread holds no claim at that address");
    const socket_lease lease{held->fd};
    if (end(held->claimed, lease && lease->memory() == held->memory ? &*lease : nullptr) != 0)
      return -1;
    own.remove(*held);
    return 0;
  });
}

} // namespace

int rds_claim(int fd, void** data, size_t size, int flags, const sockaddr* to,
              socklen_t to_length) {
  return with_socket(fd, [&](client_socket& socket) {
    const auto destination = check_send(socket, size, flags, to, to_length);
    if (!destination || check_can_hold(data) != 0)
      return -1;
    auto& queue = socket.sending();
    channel::claim wanted{*destination, static_cast<std::uint32_t>(size)};
    if (seek_admission(socket, *destination, flags,
                       [&](bool will_poll) { return queue.try_claim(wanted, will_poll); }) != 0)
      return -1;
    *data = queue.payload_of(wanted);
    holdings::of_this_thread().add({*data, socket.memory(), fd, std::move(wanted), {}});
    return 0;
  });
}

int rds_commit(void* data, size_t size, uint64_t cookie, int64_t deadline_ms) {
  return end_claim(data, [&](channel::claim& held, client_socket* socket) {
    if (socket == nullptr)
      return fail(EBADF, "cannot commit: the socket has been closed");
    if (size > held.size)
      return fail(EMSGSIZE, "cannot commit more than the " + std::to_string(held.size) +
                                " bytes that were claimed");
    const auto deadline = deadline_ms < 0 ? send_terms{}.deadline
                                          : deadline_after(static_cast<std::uint64_t>(deadline_ms));
    if (!deadline || check_alive(*socket) != 0)
      return -1;
    const auto verdict = socket->sending().commit(held, static_cast<std::uint32_t>(size), cookie,
                                                  terms_for(*socket, *deadline));
    if (verdict == channel::admission::full)
      return fail(ENOMEM, "cannot commit: the socket has run out of memory or destinations");
    if (verdict != channel::admission::accepted)
      return fail_for(verdict, held.destination);
    return 0;
  });
}

int rds_abandon(void* data) {
  return end_claim(data, [](const channel::claim& held, client_socket* socket) {
    if (socket != nullptr)
      socket->sending().abandon(held);
    return 0;
  });
}

ssize_t rds_borrow(int fd, const void** data, int flags, sockaddr* from, socklen_t* from_length,
                   uint64_t* sender_id) {
  return with_socket(fd, [&](client_socket& socket) -> ssize_t {
    if ((flags & ~(MSG_DONTWAIT | MSG_PEEK)) != 0)
      return fail(EOPNOTSUPP, "cannot borrow: only MSG_DONTWAIT and MSG_PEEK are supported");
    if (from != nullptr && !is_plausible(from_length))
      return fail(EFAULT, "there is no length for the address");
    if (sender_id != nullptr && !is_plausible(sender_id))
      return fail(EFAULT, "the place for the sender's id is a bad pointer");
    if ((from != nullptr && !has_usable_name(from, *from_length)) || check_can_hold(data) != 0)
      return -1;
    channel::pin borrowed;
    byte_view payload;
    const auto take = [&](const channel::arrival& datagram, channel::pin hold) {
      borrowed = std::move(hold);
      if (!borrowed)
        return false;
      payload = datagram.payload;
      if (from != nullptr)
        write_origin(datagram.from, from, from_length);
      if (sender_id != nullptr)
        *sender_id = static_cast<std::uint64_t>(datagram.from.sender);
      return (flags & MSG_PEEK) == 0;
    };
    if (!receive_or_wait(socket, flags, deadline::never(), [&] {
          // No notification can be borrowed, and one that stayed would end every wait.
          if (socket.state().monitored_port_has_cleared())
            socket.receiving().take_cleared_ports();
          return socket.receiving().try_borrow(take);
        }))
      return -1;
    if (!borrowed)
      return fail(ETOOMANYREFS,
                  "cannot borrow: the socket is at its limit of 256 borrowed datagrams or 64 MiB");
    *data = payload.data();
    holdings::of_this_thread().add({*data, socket.memory(), fd, {}, std::move(borrowed)});
    return std::ssize(payload);
  });
}

int rds_release(const void* data) {
  return guarded([data] {
    auto& own = holdings::of_this_thread();
    auto* held = own.find(data);
    if (held == nullptr || !held->borrowed)
      return fail(EINVAL, "this thread has borrowed no datagram at that address");
    own.remove(*held);
    return 0;
  });
}
