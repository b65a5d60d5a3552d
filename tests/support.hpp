#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <gmock/gmock.h>

#include <cstring>

namespace rdsd::test {

inline ip_address ip(std::string_view text) {
  return *ip_address::parse(text);
}

inline endpoint at(std::string_view text) {
  return *endpoint::parse(text);
}

inline byte_view bytes_of(std::string_view text) {
  return std::as_bytes(std::span{text});
}

inline std::string text_of(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// `size` bytes that differ with `key` and with their position.
inline std::string pattern(std::size_t size, std::uint64_t key = 0) {
  std::string text(size, '\0');
  for (std::size_t i = 0; i < size; i += sizeof key) {
    std::memcpy(&text[i], &key, std::min(sizeof key, size - i));
    key = key * 6364136223846793005 + 1;
  }
  return text;
}

template <class T>
testing::AssertionResult succeeds(const result<T>& done) {
  return done ? testing::AssertionSuccess() : testing::AssertionFailure() << done.error().text;
}

/// The failure's text, or "" for success.
template <class T>
std::string complaint(const result<T>& done) {
  return done ? "" : done.error().text;
}

} // namespace rdsd::test
