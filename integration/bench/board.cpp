#include "integration/bench/board.hpp"

#include "api/base/unique_fd.hpp"
#include "integration/harness/verdict.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace rdsd::bench {

using harness::checked;

static_assert(std::atomic<clock::time_point>::is_always_lock_free);

void seat::set_name(std::string_view text) {
  if (text.size() >= name.size())
    throw std::runtime_error{"the name " + std::string{text} + " is too long"};
  name.at(text.copy(name.data(), text.size())) = '\0';
}

std::shared_ptr<board> open_board(const std::filesystem::path& path) {
  const bool is_new = !std::filesystem::exists(path);
  const auto action = "cannot map " + path.string();
  const unique_fd file{checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), action)};
  checked(::ftruncate(file.get(), sizeof(board)), action);
  void* memory = ::mmap(nullptr, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  checked(memory == MAP_FAILED ? -1 : 0, action);
  return {is_new ? new (memory) board : static_cast<board*>(memory),
          [](board* mapped) { ::munmap(mapped, sizeof(board)); }};
}

} // namespace rdsd::bench
