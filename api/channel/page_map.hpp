#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

namespace rdsd::channel {

inline constexpr std::uint32_t page_bytes = 4096;
/// The size of the send area, and of the receive area. Only what is used takes memory.
inline constexpr std::uint32_t area_bytes = 256U << 20;

constexpr std::uint32_t whole_pages(std::uint32_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

/// A part of an area. Those of a `page_map` are whole pages.
struct alignas(8) extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  std::uint32_t end() const { return offset + size; }
  bool contains(std::uint32_t place) const { return place - offset < size; }
};

/// Places that must not be handed out, even if their pages are free.
using pinned_places = std::span<const std::atomic<extent>>;

/// Which pages of an area are in use. It hands out the lowest that fit, so that traffic keeps
/// reusing the same few. Zeroed memory is an empty map. Page 0 is never handed out.
class page_map {
public:
  /// `size` is a multiple of the page size.
  std::optional<extent> find_room(std::uint32_t size, pinned_places pinned) const;
  std::optional<extent> allocate(std::uint32_t size, pinned_places pinned = {}) {
    const auto found = find_room(size, pinned);
    if (found)
      occupy(*found);
    return found;
  }
  void occupy(extent pages) { assign(pages, true); }
  void release(extent pages) { assign(pages, false); }
  void clear() { used_.fill(0); }

private:
  static constexpr std::uint32_t page_count = area_bytes / page_bytes;

  /// The first page from `page` on that is used or free as asked, or `limit` if none is before it.
  std::uint32_t find(std::uint32_t page, std::uint32_t limit, bool used) const;
  void assign(extent pages, bool used);

  std::array<std::uint64_t, page_count / 64> used_;
};

} // namespace rdsd::channel
