#include "api/client/doorbell.hpp"

#include <fcntl.h>

namespace rdsd::client {
namespace {

bool send_ring(int fd, std::uint64_t cookie) {
  const control::request ring{.what = control::verb::ring, .cookie = cookie};
  return control::send_message(fd, std::as_bytes(std::span{&ring, 1}), {-1, -1}, MSG_DONTWAIT) == 0;
}

} // namespace

unique_fd copy_out_of_the_way(int fd) {
  constexpr int high_number = 512;
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, high_number);
  return unique_fd{copy >= 0 ? copy : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
}

doorbell::marked_fd doorbell::marked_fd::of(int fd) {
  const auto cookie = control::cookie_of(fd);
  return {fd, cookie ? static_cast<std::uint32_t>(*cookie) << 1 | 1U : 0};
}

doorbell::doorbell(const control::daemon_connection& connection)
    : path_(connection.path()), embedded_(connection.embedded()) {
  keep(connection, {});
}

doorbell::~doorbell() {
  if (const marked_fd last = current_; last.is_still_ours())
    close(last.fd);
}

bool doorbell::ring(std::uint64_t cookie) {
  if (auto* node = driver())
    return node->ring(cookie);
  const marked_fd known = current_;
  if (known.is_still_ours() && send_ring(known.fd, cookie))
    return true;
  // The daemon is a new one, or is stopped with this connection full. What that holds is not lost.
  const auto another = control::daemon_connection::open(path_);
  if (!another || !send_ring(another->fd(), cookie))
    return false;
  keep(*another, known);
  return true;
}

void doorbell::keep(const control::daemon_connection& connection, marked_fd old) {
  // The number stays open throughout, so that other threads need no lock.
  if (old.is_still_ours()) {
    dup3(connection.fd(), old.fd, O_CLOEXEC);
    current_ = marked_fd::of(old.fd);
    return;
  }
  auto copy = copy_out_of_the_way(connection.fd());
  if (copy && current_.compare_exchange_strong(old, marked_fd::of(copy.get())))
    copy.release();
}

} // namespace rdsd::client
