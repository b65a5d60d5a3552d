#include "api/shim/marks.hpp"

#include <rdsd/rds.h>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>

namespace rdsd::shim {
namespace {

/// One more than the highest number that was ever marked.
constinit std::atomic<unsigned> marks_end{0};

/// The process whose memory this is. In a copy that was made without the fork handlers, as by
/// _Fork, the kernel has wiped it to 0.
constinit std::atomic<pid_t>* owner = nullptr;

} // namespace

constinit std::array<std::atomic<std::uint64_t>, max_descriptors / 64> marks{};

void mark(int fd) {
  const auto number = static_cast<unsigned>(fd);
  if (number >= max_descriptors)
    return;
  for (auto end = marks_end.load(); end <= number;)
    if (marks_end.compare_exchange_weak(end, number + 1))
      break;
  marks[number / 64] |= std::uint64_t{1} << number % 64;
}

void unmark(int fd) {
  const auto number = static_cast<unsigned>(fd);
  marks[number / 64] &= ~(std::uint64_t{1} << number % 64);
}

int first_marked(unsigned first, unsigned last) {
  for (unsigned number = first; number < marks_end && number <= last; number = (number | 63) + 1)
    if (const auto rest = marks[number / 64].load() >> number % 64; rest != 0) {
      number += static_cast<unsigned>(std::countr_zero(rest));
      return number <= last ? static_cast<int>(number) : -1;
    }
  return -1;
}

void own_marks() {
  static constinit std::atomic<pid_t> never_wiped{0};
  void* page =
      mmap(nullptr, sizeof *owner, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page != MAP_FAILED)
    madvise(page, sizeof *owner, MADV_WIPEONFORK);
  owner = page != MAP_FAILED ? new (page) std::atomic<pid_t> : &never_wiped;
  *owner = getpid();
  pthread_atfork(nullptr, nullptr, [] { *owner = getpid(); });
}

bool borrows_memory() {
  if (owner == nullptr)
    return false;
  const pid_t self = getpid();
  pid_t known = 0;
  return !owner->compare_exchange_strong(known, self) && known != self;
}

int note_new(int fd, bool is_socket) {
  if (fd < 0 || (!is_socket && !is_marked(fd)) || borrows_memory())
    return fd;
  if (is_marked(fd))
    rds_forget(fd);
  if (is_socket)
    mark(fd);
  else
    unmark(fd);
  return fd;
}

bool has_stale_mark(int fd) {
  // These are too common to spend a system call on.
  return errno != EAGAIN && errno != ENOBUFS && errno != EINTR && errno != ETIMEDOUT &&
         rds_is_socket(fd) == 0;
}

void give_up(int fd) {
  note_new(fd, false);
}

} // namespace rdsd::shim
