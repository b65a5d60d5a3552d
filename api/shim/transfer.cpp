// Sending and receiving.
#include "api/shim/marks.hpp"
#include "api/shim/next.hpp"

#include <rdsd/rds.h>

#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <climits>
#include <cstring>

using namespace rdsd::shim;

namespace {

/// These calls are cancellation points, which the library's are only while they sleep.
template <class Served, class Usual>
[[gnu::always_inline]] inline auto transfer(int fd, Served through_library, Usual as_usual) {
  return serve(
      fd,
      [&] {
        if (__libc_single_threaded == 0)
          pthread_testcancel();
        return through_library();
      },
      as_usual);
}

/// Marks the RDS sockets among the descriptors that a message has brought.
void note_rights(msghdr& message) {
  for (cmsghdr* entry = CMSG_FIRSTHDR(&message); entry != nullptr;
       entry = CMSG_NXTHDR(&message, entry)) {
    if (entry->cmsg_level != SOL_SOCKET || entry->cmsg_type != SCM_RIGHTS)
      continue;
    for (auto at = CMSG_LEN(0); at + sizeof(int) <= entry->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, reinterpret_cast<const char*>(entry) + at, sizeof fd);
      note_new(fd, rds_is_socket(fd) != 0);
    }
  }
}

/// Unlike a receive, a read of no bytes takes no datagram.
ssize_t read_whole(int fd, void* buffer, size_t size) {
  return size == 0 ? 0 : rds_recv(fd, buffer, size, 0);
}

/// As Linux turns readv and writev, with the flags of preadv2, into a message.
template <class Transfer>
ssize_t as_message(const iovec* parts, int count, int file_flags, Transfer move) {
  if (count < 0 || count > IOV_MAX)
    return fail_with(EINVAL);
  if (parts == nullptr && count != 0)
    return fail_with(EFAULT);
  msghdr message{.msg_iov = const_cast<iovec*>(parts), .msg_iovlen = static_cast<size_t>(count)};
  if (std::all_of(parts, parts + count, [](const iovec& part) { return part.iov_len == 0; }))
    return 0;
  return (file_flags & RWF_NOWAIT) != 0 ? fail_with(EOPNOTSUPP) : move(message);
}

ssize_t read_parts(int fd, const iovec* parts, int count, int file_flags) {
  return as_message(parts, count, file_flags,
                    [fd](msghdr& message) { return rds_recvmsg(fd, &message, 0); });
}

/// Linux adds MSG_EOR to a write on this type of socket, and its RDS refuses that flag.
ssize_t write_parts(int fd, const iovec* parts, int count, int file_flags) {
  return as_message(parts, count, file_flags,
                    [fd](msghdr& message) { return rds_sendmsg(fd, &message, MSG_EOR); });
}

/// With any offset but -1, the kernel refuses a socket by itself.
template <auto Transfer, class Offset, class Usual>
ssize_t at_offset(Usual& usual, int fd, const iovec* parts, int count, Offset offset, int flags) {
  return transfer(
      offset == -1 ? fd : -1, [=] { return Transfer(fd, parts, count, flags); },
      [&] { return usual(fd, parts, count, offset, flags); });
}

/// The kernel would move bytes through the descriptor, which carries only wake-ups.
bool either_is_rds(int one, int other) {
  return (is_marked(one) && rds_is_socket(one) != 0) ||
         (is_marked(other) && rds_is_socket(other) != 0);
}

} // namespace

INTERPOSE(ssize_t, send, (int fd, const void* data, size_t size, int flags)) {
  return transfer(
      fd, [=] { return rds_send(fd, data, size, flags); },
      [=] { return next::send(fd, data, size, flags); });
}

INTERPOSE(ssize_t, sendto,
          (int fd, const void* data, size_t size, int flags, const sockaddr* to,
           socklen_t length)) {
  return transfer(
      fd, [=] { return rds_sendto(fd, data, size, flags, to, length); },
      [=] { return next::sendto(fd, data, size, flags, to, length); });
}

INTERPOSE(ssize_t, sendmsg, (int fd, const msghdr* message, int flags)) {
  return transfer(
      fd, [=] { return rds_sendmsg(fd, message, flags); },
      [=] { return next::sendmsg(fd, message, flags); });
}

INTERPOSE(int, sendmmsg, (int fd, mmsghdr* messages, unsigned count, int flags)) {
  // Linux adds MSG_BATCH to all but the last message, and its RDS refuses that flag.
  return transfer(
      fd, [=] { return rds_sendmmsg(fd, messages, count, count > 1 ? flags | MSG_BATCH : flags); },
      [=] { return next::sendmmsg(fd, messages, count, flags); });
}

INTERPOSE(ssize_t, recv, (int fd, void* buffer, size_t size, int flags)) {
  return transfer(
      fd, [=] { return rds_recv(fd, buffer, size, flags); },
      [=] { return next::recv(fd, buffer, size, flags); });
}

INTERPOSE(ssize_t, recvfrom,
          (int fd, void* buffer, size_t size, int flags, sockaddr* from, socklen_t* length)) {
  return transfer(
      fd, [=] { return rds_recvfrom(fd, buffer, size, flags, from, length); },
      [=] { return next::recvfrom(fd, buffer, size, flags, from, length); });
}

INTERPOSE(ssize_t, recvmsg, (int fd, msghdr* message, int flags)) {
  return transfer(
      fd, [=] { return rds_recvmsg(fd, message, flags); },
      [=] {
        const auto size = next::recvmsg(fd, message, flags);
        if (size >= 0)
          note_rights(*message);
        return size;
      });
}

INTERPOSE(int, recvmmsg,
          (int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout)) {
  return transfer(
      fd, [=] { return rds_recvmmsg(fd, messages, count, flags, timeout); },
      [=] {
        const int filled = next::recvmmsg(fd, messages, count, flags, timeout);
        for (int i = 0; i < filled; ++i)
          note_rights(messages[i].msg_hdr);
        return filled;
      });
}

INTERPOSE(ssize_t, read, (int fd, void* buffer, size_t size)) {
  return transfer(
      fd, [=] { return read_whole(fd, buffer, size); },
      [=] { return next::read(fd, buffer, size); });
}

INTERPOSE(ssize_t, readv, (int fd, const iovec* parts, int count)) {
  return transfer(
      fd, [=] { return read_parts(fd, parts, count, 0); },
      [=] { return next::readv(fd, parts, count); });
}

INTERPOSE(ssize_t, write, (int fd, const void* data, size_t size)) {
  return transfer(
      fd, [=] { return rds_send(fd, data, size, MSG_EOR); },
      [=] { return next::write(fd, data, size); });
}

INTERPOSE(ssize_t, writev, (int fd, const iovec* parts, int count)) {
  return transfer(
      fd, [=] { return write_parts(fd, parts, count, 0); },
      [=] { return next::writev(fd, parts, count); });
}

INTERPOSE(ssize_t, preadv2, (int fd, const iovec* parts, int count, off_t offset, int flags)) {
  return at_offset<read_parts>(next::preadv2, fd, parts, count, offset, flags);
}

INTERPOSE(ssize_t, preadv64v2, (int fd, const iovec* parts, int count, off64_t offset, int flags)) {
  return at_offset<read_parts>(next::preadv64v2, fd, parts, count, offset, flags);
}

INTERPOSE(ssize_t, pwritev2, (int fd, const iovec* parts, int count, off_t offset, int flags)) {
  return at_offset<write_parts>(next::pwritev2, fd, parts, count, offset, flags);
}

INTERPOSE(ssize_t, pwritev64v2,
          (int fd, const iovec* parts, int count, off64_t offset, int flags)) {
  return at_offset<write_parts>(next::pwritev64v2, fd, parts, count, offset, flags);
}

// A fortified call that would overflow its buffer goes to the C library, which ends the program.

INTERPOSE(ssize_t, __read_chk, (int fd, void* buffer, size_t size, size_t capacity)) {
  return transfer(
      size <= capacity ? fd : -1, [=] { return read_whole(fd, buffer, size); },
      [=] { return next::__read_chk(fd, buffer, size, capacity); });
}

INTERPOSE(ssize_t, __recv_chk, (int fd, void* buffer, size_t size, size_t capacity, int flags)) {
  return transfer(
      size <= capacity ? fd : -1, [=] { return rds_recv(fd, buffer, size, flags); },
      [=] { return next::__recv_chk(fd, buffer, size, capacity, flags); });
}

INTERPOSE(ssize_t, __recvfrom_chk,
          (int fd, void* buffer, size_t size, size_t capacity, int flags, sockaddr* from,
           socklen_t* length)) {
  return transfer(
      size <= capacity ? fd : -1,
      [=] { return rds_recvfrom(fd, buffer, size, flags, from, length); },
      [=] { return next::__recvfrom_chk(fd, buffer, size, capacity, flags, from, length); });
}

INTERPOSE(ssize_t, splice,
          (int from, off64_t* from_offset, int to, off64_t* to_offset, size_t size,
           unsigned flags)) {
  return either_is_rds(from, to) ? fail_with(EINVAL)
                                 : next::splice(from, from_offset, to, to_offset, size, flags);
}

INTERPOSE(ssize_t, sendfile, (int to, int from, off_t* offset, size_t size)) {
  return either_is_rds(from, to) ? fail_with(EINVAL) : next::sendfile(to, from, offset, size);
}

INTERPOSE(ssize_t, sendfile64, (int to, int from, off64_t* offset, size_t size)) {
  return either_is_rds(from, to) ? fail_with(EINVAL) : next::sendfile64(to, from, offset, size);
}
