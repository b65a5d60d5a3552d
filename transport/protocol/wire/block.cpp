#include "transport/protocol/wire/block.hpp"

#include "api/base/per_thread.hpp"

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

} // namespace

block::block(std::size_t size) {
  auto& spares = per_thread<spare_list>::of();
  void* memory = size == standard_bytes && spares.count > 0 ? spares.blocks[--spares.count]
                                                            : ::operator new(sizeof(header) + size);
  header_ = new (memory) header{1, size};
}

void block::release() noexcept {
  if (header_->references.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  auto* spares = header_->size == standard_bytes ? per_thread<spare_list>::get() : nullptr;
  if (spares != nullptr && spares->count < spares->blocks.size())
    spares->blocks[spares->count++] = header_;
  else
    ::operator delete(header_);
}

} // namespace rdsd
