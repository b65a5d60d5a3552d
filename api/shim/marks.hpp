#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>

/// Which descriptor numbers are RDS sockets. Nothing here takes a lock or allocates, and a question
/// about a number costs one load.
namespace rdsd::shim {

/// The client library's limit too.
inline constexpr unsigned max_descriptors = 1U << 24;

/// A bit for each number. Only pages that have had a mark take memory.
extern constinit std::array<std::atomic<std::uint64_t>, max_descriptors / 64> marks;

[[gnu::always_inline]] inline bool is_marked(int fd) {
  const auto number = static_cast<unsigned>(fd);
  return number < max_descriptors &&
         (marks[number / 64].load(std::memory_order_relaxed) >> number % 64 & 1) != 0;
}

void mark(int fd);
void unmark(int fd);
/// The lowest marked number from `first` to `last`, or -1.
int first_marked(unsigned first, unsigned last);

/// Makes the marks this process's, and its forked children's.
void own_marks();
/// Whether this is a child of vfork, which has descriptors of its own but its parent's memory, and
/// so must not change the marks or tell the library anything. It costs a system call.
bool borrows_memory();

/// The kernel has given out the number `fd`, unless that is negative. Returns it.
int note_new(int fd, bool is_socket);
/// A marked number is about to be closed or replaced, other than through the library.
void give_up(int fd);

/// After the library has failed with errno: whether that is because `fd` is no longer its socket.
bool has_stale_mark(int fd);

/// `through_library()` if `fd` is an RDS socket, and otherwise `as_usual()`.
template <class Served, class Usual>
[[gnu::always_inline]] inline auto serve(int fd, Served through_library, Usual as_usual) {
  if (is_marked(fd)) {
    const decltype(as_usual()) returned = through_library();
    if (returned >= 0 || !has_stale_mark(fd)) [[likely]]
      return returned;
    note_new(fd, false); // It was closed behind our back, and the number used again.
  }
  return as_usual();
}

/// Sets errno and returns -1.
inline int fail_with(int error) {
  errno = error;
  return -1;
}

} // namespace rdsd::shim
