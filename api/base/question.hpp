#pragma once

#include "api/base/datagram.hpp"

#include <optional>
#include <vector>

/// Questions to a node, and its answers: datagrams to and from `service_port`.
/// docs/wire-format.md gives their bytes.
namespace rdsd {

inline constexpr std::size_t service_header_bytes = 16;
/// These two are of the body.
inline constexpr std::size_t max_question_bytes = 16U << 10;
inline constexpr std::size_t max_answer_bytes = 120U << 10;

enum class service_kind : std::uint8_t { management = 1, events = 2, names = 3 };

enum class answer_status : std::uint8_t {
  /// The body is the service's, and may well tell of an error.
  answered = 0,
  unknown_service = 1,
  /// The answer's version is the newest that the service speaks.
  wrong_version = 2,
  /// Ask again later.
  busy = 3,
  too_large = 4,
};

struct service_header {
  service_kind service{};
  /// Of the body's format, which is the service's own.
  std::uint8_t version = 0;
  /// Always `answered` in a question.
  answer_status status = answer_status::answered;
  /// The asker's choice, which an answer repeats.
  std::uint64_t id = 0;

  friend bool operator==(const service_header&, const service_header&) = default;
};

struct service_message {
  service_header header;
  /// It lies in what was parsed.
  byte_view body;
};

std::vector<std::byte> encode_question(const service_header& header, byte_view body);
std::vector<std::byte> encode_answer(const service_header& header, byte_view body);

/// Each is empty if the datagram is something else.
std::optional<service_message> parse_question(byte_view datagram);
std::optional<service_message> parse_answer(byte_view datagram);

} // namespace rdsd
