// A library for LD_PRELOAD. It counts a process's allocations in the file that is named after its
// pid, in the folder $RDSD_BENCH_ALLOCATIONS. `operator new` arrives here through `malloc`.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

std::atomic<std::uint64_t> before_start;
std::atomic<std::uint64_t>* allocations = &before_start;

/// Without the file, the benchmark reports that it could not count.
[[gnu::constructor]] void start_counting() {
  const char* folder = std::getenv("RDSD_BENCH_ALLOCATIONS");
  if (folder == nullptr)
    return;
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/%d", folder, ::getpid());
  const int file = ::open(path.data(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0)
    return;
  if (::ftruncate(file, sizeof *allocations) == 0)
    if (void* word = ::mmap(nullptr, sizeof *allocations, PROT_WRITE, MAP_SHARED, file, 0);
        word != MAP_FAILED)
      allocations = static_cast<std::atomic<std::uint64_t>*>(word);
  ::close(file);
}

void* counted(void* block) {
  allocations->fetch_add(1, std::memory_order_relaxed);
  return block;
}

} // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  return counted(__libc_malloc(size));
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return counted(__libc_calloc(count, size));
}

void* realloc(void* block, std::size_t size) noexcept {
  return counted(__libc_realloc(block, size));
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = memalign(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
