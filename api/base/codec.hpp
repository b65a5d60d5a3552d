#pragma once

#include "api/base/copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <type_traits>

namespace rdsd {

template <class T>
concept wire_number = std::is_unsigned_v<T> || std::is_enum_v<T>;

template <wire_number T>
T load_little_endian(const std::byte* from) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  if constexpr (std::endian::native == std::endian::big)
    std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// Puts little-endian numbers and bytes into a buffer that the caller has made large enough.
class byte_writer {
public:
  explicit byte_writer(std::span<std::byte> buffer) : rest_(buffer) {}

  template <wire_number T>
  byte_writer& put(T value) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    if constexpr (std::endian::native == std::endian::big)
      std::ranges::reverse(bytes);
    return put(byte_view{bytes});
  }

  byte_writer& put(byte_view bytes) {
    assert(bytes.size() <= rest_.size());
    copy_payload(rest_.data(), bytes);
    rest_ = rest_.subspan(bytes.size());
    return *this;
  }

  std::byte* position() const { return rest_.data(); }

private:
  std::span<std::byte> rest_;
};

/// Takes little-endian numbers and bytes from untrusted input. Past its end everything reads as
/// zero or empty and `overran` is set, so one check after the last field is enough.
class byte_reader {
public:
  explicit byte_reader(byte_view input) : rest_(input) {}

  template <wire_number T>
  T take() {
    const auto bytes = take_bytes(sizeof(T));
    return bytes.empty() ? T{} : load_little_endian<T>(bytes.data());
  }

  void take_into(std::span<std::byte> out) {
    if (const auto bytes = take_bytes(out.size()); !bytes.empty())
      std::memcpy(out.data(), bytes.data(), out.size());
  }

  byte_view take_bytes(std::size_t count) {
    if (count > rest_.size()) {
      overran_ = true;
      rest_ = {};
      return {};
    }
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  byte_view rest() const { return rest_; }
  bool overran() const { return overran_; }
  /// Whether the fields that were taken made up the input exactly.
  bool ended_cleanly() const { return !overran_ && rest_.empty(); }

private:
  byte_view rest_;
  bool overran_ = false;
};

} // namespace rdsd
