#include "api/base/service_name.hpp"

#include "api/base/codec.hpp"

#include <algorithm>

namespace rdsd {
namespace {

/// "RDSN".
constexpr std::uint32_t names_magic = 0x4e534452;
constexpr std::size_t query_header_bytes = 8;
constexpr std::size_t answer_header_bytes = 40;

static_assert(query_header_bytes + max_name_bytes <= sidr_request_bytes);
static_assert(answer_header_bytes + max_answered_class_bytes + max_metadata_bytes ==
              name_answer_bytes);
static_assert(max_name_bytes <= max_metadata_bytes, "a redirect's name takes the metadata's place");

constexpr std::uint8_t wish_not_ready = 1;
constexpr std::uint8_t wish_take_over = 2;
constexpr std::uint8_t wish_redirect = 4;
constexpr std::uint8_t query_limited = 1;

byte_view name_bytes(std::string_view text) {
  return std::as_bytes(std::span{text});
}

std::string name_text(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::uint8_t length_byte(std::string_view text) {
  return static_cast<std::uint8_t>(text.size());
}

ip_address take_host(byte_reader& in) {
  ip_address host;
  in.take_into(std::as_writable_bytes(std::span{host.bytes}));
  return host;
}

failure too_long(int code, std::string_view what, std::size_t size, std::size_t most) {
  return {code, std::string{what} + " has " + std::to_string(size) + " bytes, and the most is " +
                    std::to_string(most)};
}

bool is_letter_or_digit(char each) {
  return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9');
}

} // namespace

result<std::string> canonical_name(std::string_view text) {
  if (text.empty())
    return failure{EINVAL, "the name is empty"};
  if (text.size() > max_name_bytes)
    return too_long(ENAMETOOLONG, "the name", text.size(), max_name_bytes);
  std::string name{text};
  for (char& each : name) {
    if (each >= 'A' && each <= 'Z')
      each = static_cast<char>(each - 'A' + 'a');
    if (!is_letter_or_digit(each) && each != '-' && each != '_' && each != '.')
      return failure{EINVAL, "a name has only ASCII letters, digits, '-', '_' and '.'"};
  }
  if (!is_letter_or_digit(name.front()))
    return failure{EINVAL, "a name begins with a letter or a digit"};
  return name;
}

result<name_registration> check_registration(name_registration wish) {
  auto name = canonical_name(wish.name);
  if (!name)
    return name.error();
  wish.name = std::move(*name);
  if (wish.metadata.size() > max_metadata_bytes)
    return too_long(EMSGSIZE, "the metadata", wish.metadata.size(), max_metadata_bytes);
  if (!wish.redirect)
    return wish;
  auto& [host, other] = *wish.redirect;
  auto target = canonical_name(other);
  if (!target)
    return failure{target.error().code, "in the redirect, " + target.error().text};
  other = std::move(*target);
  if (!wish.is_ready || !wish.metadata.empty())
    return failure{EINVAL, "a redirect has no metadata, and is always ready"};
  if (host.is_wildcard() && other == wish.name)
    return failure{EINVAL, "the name would redirect to itself"};
  if (!host.is_wildcard() && !host.is_unicast())
    return failure{EINVAL, "the redirect's " + to_string(host) + " is not a unicast address"};
  host.scope = 0;
  return wish;
}

std::vector<std::byte> encode_registration(const name_registration& wish) {
  const auto& data = wish.redirect ? wish.redirect->name : wish.metadata;
  const auto host = wish.redirect ? wish.redirect->host : ip_address{};
  std::vector<std::byte> bytes(max_registration_bytes);
  byte_writer{bytes}
      .put(static_cast<std::uint8_t>((wish.is_ready ? 0 : wish_not_ready) |
                                     (wish.takes_over ? wish_take_over : 0) |
                                     (wish.redirect ? wish_redirect : 0)))
      .put(std::uint8_t{0})
      .put(length_byte(wish.name))
      .put(length_byte(data))
      .put(std::as_bytes(std::span{host.bytes}))
      .put(name_bytes(wish.name))
      .put(name_bytes(data));
  return bytes;
}

result<name_registration> parse_registration(byte_view bytes) {
  byte_reader in{bytes};
  const auto flags = in.take<std::uint16_t>();
  const auto name_length = in.take<std::uint8_t>();
  const auto data_length = in.take<std::uint8_t>();
  const auto host = take_host(in);
  name_registration wish{name_text(in.take_bytes(name_length)), (flags & wish_not_ready) == 0,
                         (flags & wish_take_over) != 0};
  auto data = name_text(in.take_bytes(data_length));
  if (in.overran())
    return failure{EINVAL, "the registration is cut off"};
  if ((flags & ~(wish_not_ready | wish_take_over | wish_redirect)) != 0)
    return failure{EINVAL, "the registration has a flag that this daemon does not know"};
  if ((flags & wish_redirect) != 0)
    wish.redirect = name_redirect{host, std::move(data)};
  else
    wish.metadata = std::move(data);
  return check_registration(std::move(wish));
}

std::vector<std::byte> encode_query(const name_query& query) {
  std::vector<std::byte> bytes(query_header_bytes + query.name.size());
  byte_writer{bytes}
      .put(names_magic)
      .put(names_version)
      .put(query.is_limited ? query_limited : std::uint8_t{0})
      .put(length_byte(query.name))
      .put(std::uint8_t{0})
      .put(name_bytes(query.name));
  return bytes;
}

result<name_query> parse_query(byte_view bytes) {
  byte_reader in{bytes};
  const auto magic = in.take<std::uint32_t>();
  const auto version = in.take<std::uint8_t>();
  if (magic != names_magic || in.overran())
    return failure{EPROTO, "it is no query for a name"};
  if (version != names_version)
    return failure{EPROTONOSUPPORT, "the query has another version"};
  const auto flags = in.take<std::uint8_t>();
  const auto length = in.take<std::uint8_t>();
  in.take<std::uint8_t>();
  auto name = canonical_name(name_text(in.take_bytes(length)));
  if (!name)
    return failure{EPROTO, name.error().text};
  return name_query{std::move(*name), (flags & query_limited) != 0};
}

std::string_view describe(name_refusal why) {
  switch (why) {
  case name_refusal::malformed:
    return "it cannot read the query";
  case name_refusal::both_limited:
    return "the asker and the service are both limited members";
  case name_refusal::not_allowed:
    return "the asker is not listed with --allow-peer";
  case name_refusal::sidr_is_off:
    return "it does not answer SIDR (rdsd --sidr)";
  case name_refusal::no_partition:
    return "the asker is a member of no partition";
  default:
    return "it gave no reason";
  }
}

std::vector<std::byte> encode_name_answer(const name_answer& answer) {
  const bool redirects = answer.status == name_status::redirected;
  const auto& address = redirects ? answer.redirect.host : answer.where.address;
  const auto& data = redirects ? answer.redirect.name : answer.metadata;
  std::vector<std::byte> bytes(name_answer_bytes);
  byte_writer{bytes}
      .put(names_magic)
      .put(names_version)
      .put(answer.status)
      .put(answer.refusal)
      .put(answer.traffic_class)
      .put(std::as_bytes(std::span{address.bytes}))
      .put(answer.where.port)
      .put(answer.member.bits())
      .put(length_byte(answer.class_name))
      .put(length_byte(data))
      .put(std::uint16_t{0})
      .put(answer.socket)
      .put(name_bytes(answer.class_name));
  std::ranges::copy(name_bytes(data), std::span{bytes}.last(max_metadata_bytes).begin());
  return bytes;
}

result<name_answer> parse_name_answer(byte_view bytes, const ip_address& asked) {
  const auto faulty = [&asked](std::string_view how) {
    return failure{EPROTO, "the answer of " + to_string(asked) + " " + std::string{how}};
  };
  byte_reader in{bytes};
  const auto magic = in.take<std::uint32_t>();
  const auto version = in.take<std::uint8_t>();
  if (magic != names_magic || in.overran())
    return faulty("is not about a name");
  if (version != names_version)
    return name_answer{name_status::wrong_version};
  name_answer answer{in.take<name_status>()};
  const auto refusal = in.take<name_refusal>();
  const auto traffic_class = in.take<std::uint8_t>();
  const auto address = take_host(in).with_scope(asked.scope);
  const auto port = in.take<std::uint16_t>();
  const auto member = membership::from_bits(in.take<std::uint16_t>());
  const auto class_length = in.take<std::uint8_t>();
  const auto data_length = in.take<std::uint8_t>();
  in.take<std::uint16_t>();
  const auto socket = in.take<socket_id>();
  const auto class_room = in.take_bytes(max_answered_class_bytes);
  const auto data_room = in.take_bytes(max_metadata_bytes);
  if (in.overran() || answer.status > name_status::wrong_version ||
      class_length > class_room.size() || data_length > data_room.size())
    return faulty("is malformed");
  if (answer.status == name_status::refused)
    answer.refusal = refusal;
  if (!answer.names_a_socket() && answer.status != name_status::redirected)
    return answer;
  if (!address.is_unicast() || (address.is_loopback() && !asked.is_loopback()) ||
      (address.is_link_local() && address.scope == 0))
    return faulty("names " + to_string(address) + ", which cannot be reached from here");
  auto data = name_text(data_room.first(data_length));
  if (answer.status == name_status::redirected) {
    auto name = canonical_name(data);
    if (!name)
      return faulty("redirects to something that is no name");
    answer.redirect = {address, std::move(*name)};
    return answer;
  }
  answer.where = {address, port};
  answer.socket = socket;
  answer.member = member;
  answer.traffic_class = traffic_class;
  answer.class_name = name_text(class_room.first(class_length));
  answer.metadata = std::move(data);
  if (port <= service_port ||
      std::ranges::any_of(answer.class_name, [](char each) { return each <= ' ' || each > '~'; }))
    return faulty("is malformed");
  return answer;
}

} // namespace rdsd
