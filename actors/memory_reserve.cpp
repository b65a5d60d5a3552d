#include "actors/memory_reserve.hpp"

#include "transport/security/openssl_heap.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

namespace rdsd::memory_reserve {
namespace {

/// Together they hold the largest datagram twice over.
constexpr std::size_t piece_bytes = std::size_t{4} << 20;
std::array<std::atomic<void*>, 8> pieces;
std::atomic<bool> is_set_aside{false};

void spend_a_piece() {
  for (auto& each : pieces)
    if (void* piece = each.exchange(nullptr))
      return std::free(piece);
  throw std::bad_alloc{};
}

} // namespace

void set_aside() {
  is_set_aside = true;
  is_whole();
  std::set_new_handler(spend_a_piece);
  share_new_handler_with_openssl();
}

bool is_whole() {
  for (auto& each : pieces) {
    if (each.load() != nullptr || !is_set_aside)
      continue;
    void* piece = std::malloc(piece_bytes);
    if (piece == nullptr)
      return false;
    std::free(each.exchange(piece)); // Another thread may have been quicker.
  }
  return true;
}

} // namespace rdsd::memory_reserve
