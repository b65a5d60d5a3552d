#include "api/channel/page_map.hpp"

#include <algorithm>
#include <bit>

namespace rdsd::channel {

std::optional<extent> page_map::allocate(std::uint32_t size) {
  const std::uint32_t pages = size / page_bytes;
  for (std::uint32_t first = find(1, page_count, false); first + pages <= page_count;) {
    const std::uint32_t end = find(first, first + pages, true);
    if (end == first + pages) {
      const extent found{first * page_bytes, size};
      occupy(found);
      return found;
    }
    first = find(end, page_count, false);
  }
  return std::nullopt;
}

std::uint32_t page_map::find(std::uint32_t page, std::uint32_t limit, bool used) const {
  for (; page < limit; page = (page / 64 + 1) * 64) {
    const std::uint64_t word = used_[page / 64];
    if (const std::uint64_t ahead = (used ? word : ~word) >> (page % 64); ahead != 0)
      return std::min(limit, page + static_cast<std::uint32_t>(std::countr_zero(ahead)));
  }
  return limit;
}

void page_map::assign(extent pages, bool used) {
  const std::uint32_t end = std::min(pages.end() / page_bytes, page_count);
  for (std::uint32_t page = pages.offset / page_bytes; page < end;) {
    const std::uint32_t count = std::min(end - page, 64 - page % 64);
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - count) << (page % 64);
    auto& word = used_[page / 64];
    word = used ? word | mask : word & ~mask;
    page += count;
  }
}

} // namespace rdsd::channel
