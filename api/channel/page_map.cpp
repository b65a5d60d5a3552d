#include "api/channel/page_map.hpp"

#include <algorithm>
#include <bit>

namespace rdsd::channel {
namespace {

/// The page behind all pinned places that reach into `pages`, or 0 if none does.
std::uint32_t page_behind(pinned_places pinned, extent pages) {
  std::uint32_t end = 0;
  for (const auto& each : pinned) {
    const extent place = each.load(std::memory_order_acquire);
    if (place.size != 0 && place.offset < pages.end() && pages.offset < place.end())
      end = std::max(end, std::min(place.end(), area_bytes));
  }
  return whole_pages(end) / page_bytes;
}

} // namespace

std::optional<extent> page_map::find_room(std::uint32_t size, pinned_places pinned) const {
  const std::uint32_t pages = size / page_bytes;
  for (std::uint32_t first = find(1, page_count, false); first + pages <= page_count;) {
    const extent wanted{first * page_bytes, size};
    std::uint32_t obstacle = find(first, first + pages, true);
    if (obstacle == first + pages)
      obstacle = page_behind(pinned, wanted);
    if (obstacle == 0)
      return wanted;
    first = find(obstacle, page_count, false);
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
