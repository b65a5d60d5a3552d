// Views of the bytes to send and of the room to receive into. SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <sys/uio.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <ranges>
#include <span>
#include <type_traits>

namespace rds {
namespace detail {

template <class Range>
concept byte_range = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                     sizeof(std::ranges::range_value_t<Range>) == 1;

} // namespace detail

/// Bytes to send: a string, a view, a span or any other contiguous range of bytes. Pass other
/// objects through `std::as_bytes`.
class const_buffer {
public:
  const_buffer() = default;
  const_buffer(const void* data, std::size_t size) : part_{const_cast<void*>(data), size} {}
  /// A C string or literal, without its NUL.
  const_buffer(const char* text) : const_buffer(text, std::strlen(text)) {}
  /// It could be meant as a C string or as a whole, so give a size or a `std::span`.
  template <std::size_t Size>
  const_buffer(char (&)[Size]) = delete;
  template <detail::byte_range Range>
    requires(!std::convertible_to<const Range&, const char*>)
  const_buffer(const Range& bytes)
      : const_buffer(std::ranges::data(bytes), std::ranges::size(bytes)) {}

  const void* data() const noexcept { return part_.iov_base; }
  std::size_t size() const noexcept { return part_.iov_len; }

private:
  iovec part_{};
};

/// Room to receive into: any contiguous range of writable bytes, at its present size.
class mutable_buffer {
public:
  mutable_buffer() = default;
  mutable_buffer(void* data, std::size_t size) : part_{data, size} {}
  template <detail::byte_range Range>
    requires std::ranges::borrowed_range<Range> &&
             std::convertible_to<decltype(std::ranges::data(std::declval<Range&>())), void*>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a buffer is no range.
  mutable_buffer(Range&& bytes)
      : mutable_buffer(std::ranges::data(bytes), std::ranges::size(bytes)) {}

  void* data() const noexcept { return part_.iov_base; }
  std::size_t size() const noexcept { return part_.iov_len; }

private:
  iovec part_{};
};

/// Several pieces to send as one datagram: `socket.send(rds::gather(header, body))`.
template <std::convertible_to<const_buffer>... Parts>
std::array<const_buffer, sizeof...(Parts)> gather(Parts&&... parts) {
  return {const_buffer(parts)...};
}

/// Several places to fill from one datagram, in order.
template <std::convertible_to<mutable_buffer>... Parts>
std::array<mutable_buffer, sizeof...(Parts)> scatter(Parts&&... parts) {
  return {mutable_buffer(parts)...};
}

/// One buffer, or a contiguous range of buffers such as `gather` and `scatter` return.
template <class T, class Buffer>
concept buffers_of =
    std::convertible_to<T, Buffer> || std::convertible_to<T, std::span<const Buffer>>;

namespace detail {

/// Calls `use` with `buffers` as an array of `iovec` and its length.
template <class Buffer, class T, class Function>
auto with_iovecs(T& buffers, Function use) {
  static_assert(std::is_standard_layout_v<Buffer> && sizeof(Buffer) == sizeof(iovec));
  if constexpr (std::convertible_to<T&, Buffer>) {
    Buffer only = buffers;
    return use(reinterpret_cast<iovec*>(&only), std::size_t{1});
  } else {
    const std::span<const Buffer> all = buffers;
    return use(reinterpret_cast<iovec*>(const_cast<Buffer*>(all.data())), all.size());
  }
}

} // namespace detail
} // namespace rds
