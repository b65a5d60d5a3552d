#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"
#include "api/base/partition.hpp"

#include <string>
#include <string_view>
#include <vector>

/// Service names: what a socket registers, what a node is asked, and what it answers.
/// docs/names.md gives their bytes.
namespace rdsd {

inline constexpr std::uint8_t names_version = 1;

/// What SIDR leaves to its users. A query and an answer are the same bytes on every path.
inline constexpr std::size_t sidr_request_bytes = 180;
inline constexpr std::size_t name_answer_bytes = 136;

inline constexpr std::size_t max_name_bytes = 63;
inline constexpr std::size_t max_metadata_bytes = 64;
inline constexpr std::size_t max_answered_class_bytes = 32;

/// `text` in lower case. It fails with ENAMETOOLONG or EINVAL if that is no name.
result<std::string> canonical_name(std::string_view text);

/// Where to ask instead.
struct name_redirect {
  /// A wildcard stands for the node that was asked.
  ip_address host;
  std::string name;

  friend bool operator==(const name_redirect&, const name_redirect&) = default;
};

struct name_registration {
  std::string name;
  bool is_ready = true;
  /// It may replace that of another socket of the same user.
  bool takes_over = false;
  /// Empty if there is a redirect.
  std::string metadata;
  std::optional<name_redirect> redirect;

  friend bool operator==(const name_registration&, const name_registration&) = default;
};

inline constexpr std::size_t max_registration_bytes = 20 + max_name_bytes + max_metadata_bytes;

/// With its names in lower case. Whatever is too long is refused.
result<name_registration> check_registration(name_registration wish);
/// Of one that is checked.
std::vector<std::byte> encode_registration(const name_registration& wish);
/// Gives one that is checked. Further bytes are ignored, here and below.
result<name_registration> parse_registration(byte_view bytes);

struct name_query {
  std::string name;
  /// Over SIDR, which knows no memberships: the asker is a limited member.
  bool is_limited = false;

  friend bool operator==(const name_query&, const name_query&) = default;
};

std::vector<std::byte> encode_query(const name_query& query);
/// EPROTONOSUPPORT for another version, and EPROTO for anything else that is no query.
result<name_query> parse_query(byte_view bytes);

/// These are SIDR's own numbers.
enum class name_status : std::uint8_t {
  found = 0,
  unknown = 1,
  refused = 2,
  not_ready = 3,
  redirected = 4,
  wrong_version = 5,
};

/// Why a lookup was refused. Later releases may have more.
enum class name_refusal : std::uint8_t {
  unexplained = 0,
  malformed = 1,
  both_limited = 2,
  not_allowed = 3,
  sidr_is_off = 4,
  no_partition = 5,
};

/// Completes "the node refused: ".
std::string_view describe(name_refusal why);

struct name_answer {
  name_status status = name_status::unknown;
  name_refusal refusal = name_refusal::unexplained;
  // These are of a socket that was found, or is not ready.
  endpoint where;
  socket_id socket{};
  membership member;
  std::uint8_t traffic_class = 0;
  std::string class_name;
  std::string metadata;
  name_redirect redirect;

  bool names_a_socket() const {
    return status == name_status::found || status == name_status::not_ready;
  }

  friend bool operator==(const name_answer&, const name_answer&) = default;
};

/// It has `name_answer_bytes`.
std::vector<std::byte> encode_name_answer(const name_answer& answer);
/// Of the node at `asked`. One in another version reads as `wrong_version`. It fails with EPROTO,
/// also if a node elsewhere points to the loopback, which would be the asker's own.
result<name_answer> parse_name_answer(byte_view bytes, const ip_address& asked);

} // namespace rdsd
