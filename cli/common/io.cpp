#include "cli/common/io.hpp"

#include <poll.h>
#include <unistd.h>

namespace rdsd::cli {

void throw_failure(const failure& why) {
  throw rds::error{why.code, why.text};
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd watch{fd, POLLOUT, 0};
      ::poll(&watch, 1, -1);
    } else if (const int code = errno; code != EINTR) {
      throw_failure(system_failure(std::string{"cannot write to "}.append(name), code));
    }
  }
}

void print(std::string_view bytes) {
  write_all(STDOUT_FILENO, bytes, "standard output");
}

} // namespace rdsd::cli
