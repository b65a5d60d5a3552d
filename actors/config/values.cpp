#include "actors/config/values.hpp"

#include "actors/os/pinning.hpp"
#include "api/base/text_lines.hpp"
#include "transport/journal/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace rdsd::config {
namespace {

constexpr unsigned mebibyte_bits = 20;

std::optional<std::uint32_t> whole_number(std::string_view digits, int base) {
  std::uint32_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc{} || end != digits.data() + digits.size())
    return std::nullopt;
  return value;
}

result<ip_address> parse_unicast(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']'))
    text = text.substr(1, text.size() - 2);
  auto address = ip_address::parse(text);
  if (address && !address->is_unicast())
    return failure{EINVAL, fmt::format("'{}' is not a unicast address", text)};
  if (address && address->is_link_local() && address->scope == 0)
    return failure{EINVAL, fmt::format("'{}' is link-local, and needs %INTERFACE", text)};
  return address;
}

result<> add_address(std::string_view text, node_settings& into) {
  const auto address = parse_unicast(text);
  if (!address)
    return address.error();
  if (std::ranges::count(into.addresses, *address) == 0)
    into.addresses.push_back(*address);
  return {};
}

result<> add_detour(std::string_view text, node_settings& into) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos)
    return failure{EINVAL, fmt::format("'{}' is not of the form ADDR=ADDR:PORT", text)};
  const auto peer = parse_unicast(trimmed(text.substr(0, equals)));
  const auto detour = endpoint::parse(trimmed(text.substr(equals + 1)));
  if (!peer || !detour)
    return peer ? detour.error() : peer.error();
  if (!detour->address.is_unicast() || detour->port == 0)
    return failure{EINVAL, to_string(*detour) + " cannot be dialed"};
  if (!into.dial_instead.emplace(*peer, *detour).second)
    return failure{EINVAL, to_string(*peer) + " is given twice"};
  return {};
}

result<> parse_cpus(std::string_view list, node_settings& into) {
  for (bool more = true; more;) {
    const auto item = list.substr(0, list.find(','));
    more = item.size() < list.size();
    list.remove_prefix(item.size() + (more ? 1 : 0));
    const auto dash = item.find('-');
    const auto first = parse_number(trimmed(item.substr(0, dash)), 0, max_cpus - 1);
    const auto last = !first || dash == std::string_view::npos
                          ? first
                          : parse_number(trimmed(item.substr(dash + 1)), *first, max_cpus - 1);
    if (!last)
      return last.error();
    for (auto cpu = *first; cpu <= *last && into.cpus.size() < journal::max_logs; ++cpu)
      into.cpus.push_back(cpu);
  }
  return {};
}

/// `words` stand for true and false in turn, and the first two are printed.
codec truth(shape form, bool node_settings::* field, const std::vector<std::string_view>& words) {
  return {form,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto position = parse_word(text, words);
            if (!position)
              return position.error();
            into.*field = *position % 2 == 0;
            return {};
          },
          [=](const node_settings& from) {
            return value_list{std::string{words.at(from.*field ? 0 : 1)}};
          }};
}

} // namespace

std::string lower_case(std::string_view text) {
  std::string lowered{text};
  for (char& each : lowered)
    if (each >= 'A' && each <= 'Z')
      each = static_cast<char>(each - 'A' + 'a');
  return lowered;
}

result<std::uint32_t> parse_number(std::string_view digits, std::uint32_t least,
                                   std::uint32_t most) {
  if (const auto value = whole_number(digits, 10); value && *value >= least && *value <= most)
    return *value;
  return failure{EINVAL, fmt::format("'{}' is not a number from {} to {}", digits, least, most)};
}

result<std::size_t> parse_word(std::string_view text, const std::vector<std::string_view>& words) {
  if (const auto found = std::ranges::find(words, lower_case(text)); found != words.end())
    return static_cast<std::size_t>(found - words.begin());
  return failure{EINVAL, fmt::format("'{}' is not one of {}", text, fmt::join(words, ", "))};
}

codec on_or_off(bool node_settings::* field) {
  return truth(shape::toggle, field, {"true", "false", "yes", "no", "on", "off", "1", "0"});
}

codec either(bool node_settings::* field, std::string_view if_true, std::string_view if_false) {
  return truth(shape::single, field, {if_true, if_false});
}

codec file_path(std::string node_settings::* field) {
  return {shape::path,
          [=](std::string_view text, node_settings& into) -> result<> {
            if (text.empty())
              return failure{EINVAL, "the path is empty"};
            if (text.find('\0') != std::string_view::npos)
              return failure{EINVAL, "a path cannot hold a NUL character"};
            into.*field = text;
            return {};
          },
          [=](const node_settings& from) {
            return (from.*field).empty() ? value_list{} : value_list{from.*field};
          }};
}

codec line_of_text(std::string node_settings::* field, std::size_t most_bytes) {
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            if (text.empty() || text.size() > most_bytes)
              return failure{EINVAL, fmt::format("it has {} bytes, and must have 1 to {}",
                                                 text.size(), most_bytes)};
            if (std::ranges::any_of(text,
                                    [](unsigned char each) { return each < ' ' || each == 0x7f; }))
              return failure{EINVAL, "it must be one line, without control characters"};
            into.*field = text;
            return {};
          },
          [=](const node_settings& from) {
            return (from.*field).empty() ? value_list{} : value_list{from.*field};
          }};
}

codec octal_mode(std::optional<unsigned> node_settings::* field) {
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto mode = whole_number(text, 8);
            if (!mode || *mode > 0777)
              return failure{EINVAL, fmt::format("'{}' is not an octal mode such as 660", text)};
            into.*field = mode;
            return {};
          },
          [=](const node_settings& from) {
            const auto& mode = from.*field;
            return mode ? value_list{fmt::format("{:03o}", *mode)} : value_list{};
          }};
}

codec place_to_listen(std::optional<endpoint> node_settings::* field) {
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto where = endpoint::parse(text);
            if (!where)
              return where.error();
            if (where->port == 0)
              return failure{EINVAL, "the port cannot be 0"};
            into.*field = *where;
            return {};
          },
          [=](const node_settings& from) {
            const auto& where = from.*field;
            return where ? value_list{to_string(*where)} : value_list{};
          }};
}

codec mebibytes(std::size_t node_settings::* field, std::uint32_t most) {
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto parsed = parse_number(text, 1, most);
            if (!parsed)
              return parsed.error();
            into.*field = std::size_t{*parsed} << mebibyte_bits;
            return {};
          },
          [=](const node_settings& from) {
            return value_list{std::to_string(from.*field >> mebibyte_bits)};
          }};
}

codec user_limit(resource which) {
  const unsigned unit_bits = which == resource::memory ? mebibyte_bits : 0;
  return {shape::single,
          [=](std::string_view text, node_settings& into) -> result<> {
            const auto parsed = parse_number(text, 1, 1U << 30);
            if (!parsed)
              return parsed.error();
            into.limits[which] = std::uint64_t{*parsed} << unit_bits;
            return {};
          },
          [=](const node_settings& from) {
            const auto most = from.limits[which];
            return most == user_limits::none ? value_list{}
                                             : value_list{std::to_string(most >> unit_bits)};
          }};
}

codec address_list() {
  return {shape::list, add_address, [](const node_settings& from) {
            value_list values;
            values.reserve(from.addresses.size());
            for (const auto& each : from.addresses)
              values.push_back(to_string(each));
            return values;
          }};
}

codec detour_list() {
  return {shape::list, add_detour, [](const node_settings& from) {
            value_list values;
            values.reserve(from.dial_instead.size());
            for (const auto& [peer, detour] : from.dial_instead)
              values.push_back(to_string(peer) + "=" + to_string(detour));
            return values;
          }};
}

codec partition_list() {
  return {shape::list,
          [](std::string_view text, node_settings& into) { return into.partitions.declare(text); },
          [](const node_settings& from) { return from.partitions.declarations(); }};
}

codec cpu_list() {
  return {shape::single, parse_cpus, [](const node_settings& from) {
            const auto list = fmt::to_string(fmt::join(from.cpus, ","));
            return list.empty() ? value_list{} : value_list{list};
          }};
}

result<> add_subnet(std::string_view text, std::vector<subnet>& list) {
  const auto parsed = subnet::parse(text);
  if (!parsed)
    return parsed.error();
  list.push_back(*parsed);
  return {};
}

value_list print_subnets(const std::vector<subnet>& list) {
  value_list values;
  values.reserve(list.size());
  for (const auto& [base, bits] : list)
    values.push_back(bits == 128
                         ? to_string(base)
                         : fmt::format("{}/{}", to_string(base), bits - (base.is_v4() ? 96 : 0)));
  return values;
}

} // namespace rdsd::config
