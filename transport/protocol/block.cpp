#include "transport/protocol/block.hpp"

#include <array>
#include <new>

namespace rdsd {
namespace {

/// Last in, first out, so that the next user finds the memory in the cache.
struct spare_list {
  std::array<void*, 16> blocks{};
  std::size_t count = 0;

  ~spare_list() {
    while (count > 0)
      ::operator delete(blocks[--count]);
  }
};

thread_local spare_list spares;

} // namespace

block::block(std::size_t size) {
  void* memory = size == standard_bytes && spares.count > 0 ? spares.blocks[--spares.count]
                                                            : ::operator new(sizeof(header) + size);
  header_ = new (memory) header{1, size};
}

void block::release() noexcept {
  if (header_->references.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  if (header_->size == standard_bytes && spares.count < spares.blocks.size())
    spares.blocks[spares.count++] = header_;
  else
    ::operator delete(header_);
}

} // namespace rdsd
