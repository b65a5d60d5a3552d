// Proves the meters. Between its two stops it makes 7000 allocations and 1001 system calls.
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>

namespace {

/// The compiler may drop an allocation that nobody sees.
void* volatile seen = nullptr;

void show_and_free(void* block) {
  seen = block;
  std::free(block);
}

void allocate_in_every_way() {
  constexpr std::size_t size = 64;
  seen = ::operator new(size);
  ::operator delete(seen);
  seen = std::malloc(size);
  show_and_free(std::realloc(seen, 2 * size));
  show_and_free(std::calloc(1, size));
  show_and_free(::memalign(size, size));
  show_and_free(std::aligned_alloc(size, size));
  if (void* block = nullptr; ::posix_memalign(&block, size, size) == 0)
    show_and_free(block);
}

} // namespace

int main() {
  const pid_t self = ::getpid();
  // The heap grows, with system calls of its own, before the count starts.
  for (int i = 0; i < 1000; ++i)
    allocate_in_every_way();
  ::kill(self, SIGSTOP);
  for (int i = 0; i < 1000; ++i) {
    allocate_in_every_way();
    ::getppid();
  }
  ::kill(self, SIGSTOP);
}
