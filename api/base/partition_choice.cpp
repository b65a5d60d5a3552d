#include "api/base/partition_choice.hpp"

#include "api/base/partition.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace rdsd {
namespace {

constexpr std::array<std::string_view, 3> level_names{"none", "limited", "full"};

std::string in_small_letters(std::string_view text) {
  std::string small{text};
  for (auto& each : small)
    each = each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  return small;
}

bool is_small_letter(char each) {
  return each >= 'a' && each <= 'z';
}

bool is_decimal_digit(char each) {
  return each >= '0' && each <= '9';
}

} // namespace

std::string_view to_string(member_level level) {
  return level_names.at(static_cast<std::size_t>(level));
}

result<member_level> parse_member_level(std::string_view text) {
  const auto* const found = std::ranges::find(level_names, in_small_letters(text));
  if (found == level_names.end())
    return failure{EINVAL, "what follows '=' must be full, limited or none"};
  return static_cast<member_level>(found - level_names.begin());
}

result<std::string> parse_partition_name(std::string_view text) {
  auto name = in_small_letters(text);
  const auto fits = [](char each) {
    return is_small_letter(each) || is_decimal_digit(each) || each == '-' || each == '_';
  };
  if (name.empty() || name.size() > max_partition_name_bytes || !is_small_letter(name.front()) ||
      !std::ranges::all_of(name, fits))
    return failure{EINVAL, "a partition's name is a letter and up to 30 more letters, digits, "
                           "'-' or '_'"};
  return name;
}

result<std::uint16_t> parse_partition_number(std::string_view text) {
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() ||
      number >= no_membership.partition())
    return failure{EINVAL, "a partition's number is from 0 to 32766"};
  return number;
}

result<partition_choice> parse_partition_choice(std::string_view text) {
  partition_choice choice;
  if (text.empty())
    return choice;
  if (text.size() > max_partition_choice_bytes)
    return failure{EINVAL, "it is too long to name a partition"};
  if (const auto sign = text.find('='); sign != std::string_view::npos) {
    const auto level = parse_member_level(text.substr(sign + 1));
    if (!level || *level == member_level::none)
      return failure{EINVAL, "what follows '=' must be full or limited"};
    choice.level = *level;
    text = text.substr(0, sign);
  }
  if (!text.empty() && is_decimal_digit(text.front())) {
    const auto number = parse_partition_number(text);
    if (!number)
      return number.error();
    choice.number = *number;
    return choice;
  }
  auto name = parse_partition_name(text);
  if (!name)
    return name.error();
  choice.name = std::move(*name);
  return choice;
}

} // namespace rdsd
