#pragma once

#include "actors/config/table.hpp"

#include <optional>
#include <type_traits>

/// The kinds of value that the table's settings have.
namespace rdsd::config {

/// Of ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

result<std::uint32_t> parse_number(std::string_view digits, std::uint32_t least,
                                   std::uint32_t most);
/// The position of `text` among `words`, whatever its letter case.
result<std::size_t> parse_word(std::string_view text, const std::vector<std::string_view>& words);

codec on_or_off(bool node_settings::* field);
codec either(bool node_settings::* field, std::string_view if_true, std::string_view if_false);
codec file_path(std::string node_settings::* field);
codec line_of_text(std::string node_settings::* field, std::size_t most_bytes);
codec octal_mode(std::optional<unsigned> node_settings::* field);
codec place_to_listen(std::optional<endpoint> node_settings::* field);
codec mebibytes(std::size_t node_settings::* field, std::uint32_t most);
codec user_limit(resource which);
codec address_list();
codec detour_list();
codec partition_list();
/// Numbers and ranges, as taskset takes them.
codec cpu_list();

/// For an integer, or for a duration in its own unit.
template <class Number>
codec number(Number node_settings::* field, std::uint32_t least, std::uint32_t most) {
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto parsed = parse_number(text, least, most);
            if (!parsed)
              return parsed.error();
            into.*field = static_cast<Number>(*parsed);
            return {};
          },
          [=](const node_settings& from) {
            return value_list{std::to_string(from.*field / Number{1})};
          }};
}

/// For an enumeration, which may be optional. `words` are in the order of its values.
template <class Field>
codec one_of(Field node_settings::* field, const std::vector<std::string_view>& words) {
  using maybe = decltype(std::optional{std::declval<Field>()});
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto position = parse_word(text, words);
            if (!position)
              return position.error();
            into.*field = static_cast<typename maybe::value_type>(*position);
            return {};
          },
          [=](const node_settings& from) {
            const maybe chosen = from.*field;
            return chosen ? value_list{std::string{words.at(static_cast<std::size_t>(*chosen))}}
                          : value_list{};
          }};
}

result<> add_subnet(std::string_view text, std::vector<subnet>& list);
value_list print_subnets(const std::vector<subnet>& list);

/// `field` finds the list in a `node_settings`.
template <class Field>
codec subnet_list(Field field) {
  return {shape::list,
          [=](std::string_view text, node_settings& into) { return add_subnet(text, field(into)); },
          [=](const node_settings& from) { return print_subnets(field(from)); }};
}

} // namespace rdsd::config
