#include "cli/rds-send/input.hpp"

#include "cli/common/io.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace rdsd::cli {

input::input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
  struct stat facts{};
  if (!file_ || ::fstat(file_.get(), &facts) < 0)
    fail(errno);
  if (S_ISDIR(facts.st_mode))
    fail(EISDIR);
  if (const off_t start = ::lseek(file_.get(), 0, SEEK_CUR);
      S_ISREG(facts.st_mode) && start >= 0 && start < facts.st_size)
    size_ = facts.st_size - start;
}

std::optional<std::size_t> input::read_some(std::span<char> room, sender& out) const {
  while (out.await_input(file_.get())) {
    if (const ssize_t count = ::read(file_.get(), room.data(), room.size()); count >= 0)
      return count;
    if (errno != EAGAIN && errno != EINTR)
      fail(errno);
  }
  return std::nullopt;
}

void input::fail(int code) const {
  throw_failure(system_failure("cannot read " + name_, code));
}

} // namespace rdsd::cli
