#include "actors/control/control_socket.hpp"

#include "api/control/daemon_connection.hpp"
#include "api/control/discovery.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace rdsd {
namespace {

std::string lock_path(const std::string& path) {
  return path + ".lock";
}

bool is_file_at(int fd, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return fstat(fd, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino &&
         held.st_dev == named.st_dev;
}

} // namespace

result<std::unique_ptr<control_socket>> control_socket::reserve(const std::string& path) {
  if (const auto name = control::unix_address(path); !name)
    return name.error();
  const auto action = "cannot use the socket " + path;
  const auto lock_file = lock_path(path);
  for (int patience_ms = 1000;;) {
    unique_fd lock{open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
    if (!lock)
      return system_failure(action);
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      if (is_file_at(lock.get(), lock_file)) // Otherwise its last holder has just removed it.
        return std::make_unique<control_socket>(path, std::move(lock));
    } else if (errno != EWOULDBLOCK) {
      return system_failure(action);
    } else if (patience_ms-- == 0) {
      return failure{EADDRINUSE, action + ": another rdsd is running there"};
    } else { // A daemon that has just been told to stop takes a moment to do so.
      usleep(1000);
    }
  }
}

control_socket::~control_socket() {
  if (is_bound_)
    unlink(path_.c_str());
  unlink(lock_path(path_).c_str());
}

result<unique_fd> control_socket::listen(std::optional<unsigned> mode) {
  const auto action = "cannot listen on " + path_;
  const auto name = *control::unix_address(path_);
  const auto* generic = reinterpret_cast<const sockaddr*>(&name);
  unique_fd listener{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!listener)
    return system_failure(action);
  if (struct stat found{}; lstat(path_.c_str(), &found) == 0) {
    if (!S_ISSOCK(found.st_mode))
      return failure{EEXIST, action + ": it exists, and is not a socket"};
    if (connect(listener.get(), generic, sizeof name) == 0 || errno == EPROTOTYPE ||
        errno == EAGAIN)
      return failure{EADDRINUSE, action + ": another program is listening there"};
    unlink(path_.c_str());
  }
  is_bound_ = bind(listener.get(), generic, sizeof name) == 0;
  // Nobody can connect before it listens, whatever the umask has made of it.
  const unsigned usual_mode = path_ == control::system_socket_path ? 0666 : 0600;
  if (!is_bound_ ||
      fchmodat(AT_FDCWD, path_.c_str(), mode.value_or(usual_mode), AT_SYMLINK_NOFOLLOW) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0)
    return system_failure(action);
  return listener;
}

} // namespace rdsd
