// What the shim does when a program starts.
#include "api/shim/start.hpp"

#include "api/shim/marks.hpp"
#include "api/shim/next.hpp"

#include <rdsd/rds.h>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/select.h>
#include <unistd.h>

#include <charconv>
#include <climits>
#include <cstring>
#include <filesystem>

namespace rdsd::shim {
namespace {

constinit const char* own_path = "";

/// A relative path must be resolved before the program changes its folder.
void find_own_path() {
  static constinit std::array<char, PATH_MAX> resolved{};
  if (Dl_info self{}; dladdr(&own_path, &self) != 0 && self.dli_fname != nullptr)
    own_path = self.dli_fname;
  if (own_path[0] != '/' && realpath(own_path, resolved.data()) != nullptr)
    own_path = resolved.data();
}

void mark_if_socket(int fd) {
  if (rds_is_socket(fd) != 0)
    mark(fd);
}

/// Returns whether the descriptors could be listed.
bool mark_listed_sockets() {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return false;
  alignas(dirent64) std::array<char, 4096> entries;
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (const char* at = entries.data(); at < entries.data() + size;) {
      const char* name = at + offsetof(dirent64, d_name);
      if (int fd = -1; std::from_chars(name, name + std::strlen(name), fd).ec == std::errc{})
        mark_if_socket(fd);
      decltype(dirent64::d_reclen) length = 0;
      std::memcpy(&length, at + offsetof(dirent64, d_reclen), sizeof length);
      at += length;
    }
  }
  next::close(folder);
  return true;
}

[[gnu::constructor]] void start() {
  const int error = errno;
  next::look_up_all();
  own_marks();
  find_own_path();
  if (!mark_listed_sockets())
    for (int fd = 0; fd < FD_SETSIZE; ++fd)
      mark_if_socket(fd);
  errno = error;
}

} // namespace

std::string daemon_program() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto folder = fs::weakly_canonical(own_path, ignored).parent_path();
  const auto installed = (folder / LIBRARY_TO_PROGRAMS / "rdsd").lexically_normal();
  const auto built = folder.parent_path() / "bin/rdsd";
  return fs::exists(installed, ignored) || !fs::exists(built, ignored) ? installed : built;
}

} // namespace rdsd::shim
