#pragma once

#include <algorithm>
#include <string_view>

namespace rdsd {

inline constexpr std::size_t max_class_name_bytes = 31;
inline constexpr std::string_view class_name_rule =
    "its name must be a letter and up to 30 more letters, digits, '-' or '_'";

inline bool is_class_name(std::string_view name) {
  const auto is_letter = [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z');
  };
  return !name.empty() && name.size() <= max_class_name_bytes && is_letter(name.front()) &&
         std::ranges::all_of(name, [&](char each) {
           return is_letter(each) || (each >= '0' && each <= '9') || each == '-' || each == '_';
         });
}

} // namespace rdsd
