#pragma once

#include "api/base/service_name.hpp"

#include <gmock/gmock.h>

namespace rdsd::name_test {

inline ip_address host(std::string_view text) {
  return *ip_address::parse(text);
}

inline endpoint place(std::string_view text) {
  return *endpoint::parse(text);
}

/// 0 for a success.
template <class T>
int code_of(const result<T>& got) {
  return got ? 0 : got.error().code;
}

} // namespace rdsd::name_test
