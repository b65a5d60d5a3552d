#pragma once

#include "api/base/result.hpp"

#include <cstdint>
#include <string_view>

/// The words in which programs and operators name partitions.
namespace rdsd {

inline constexpr std::size_t max_partition_name_bytes = 31;
/// Room for a name and a level.
inline constexpr std::size_t max_partition_choice_bytes = 40;

inline constexpr std::string_view default_partition_name = "default";
/// A choice that cannot fail, for a program that can do with reaching only nodes.
inline constexpr std::string_view any_partition_name = "any";
inline constexpr const char* partition_variable = "RDSD_PARTITION";

/// In rising order.
enum class member_level : std::uint8_t { none, limited, full };

std::string_view to_string(member_level level);

/// These ignore letter case, and a name comes out in lower case. An error has only the cause.
result<member_level> parse_member_level(std::string_view text);
result<std::string> parse_partition_name(std::string_view text);
result<std::uint16_t> parse_partition_number(std::string_view text);

/// What a program asks for. With neither a name nor a number it leaves that to the node.
struct partition_choice {
  std::string name;
  std::optional<std::uint16_t> number;
  /// If it is not set, the best that is granted will do.
  std::optional<member_level> level;

  friend bool operator==(const partition_choice&, const partition_choice&) = default;
};

/// NAME or NUMBER, perhaps with =full or =limited; or nothing at all.
result<partition_choice> parse_partition_choice(std::string_view text);

} // namespace rdsd
