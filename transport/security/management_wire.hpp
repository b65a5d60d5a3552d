#pragma once

#include "api/base/address.hpp"
#include "api/base/codec.hpp"
#include "api/base/question.hpp"
#include "transport/security/management_seal.hpp"

/// The bodies of questions and answers that a management key guards. docs/management.md gives their
/// bytes.
namespace rdsd::management_wire {

enum class form : std::uint8_t {
  /// Asks for one, or gives it.
  ticket = 1,
  /// A request, or a part of its reply.
  plain = 2,
  sealed = 3,
  refusal = 4,
};

/// Nothing vouches for these, so a caller must not take one as leave to send its request anew.
enum class refusal : std::uint8_t {
  /// The node has no management key.
  off = 1,
  malformed = 2,
  /// The ticket is not from this daemon, is too old, or is used up.
  stale = 3,
  wrong_key = 4,
  key_needed = 5,
  /// OpenSSL has failed at the node.
  fault = 6,
};

inline constexpr std::size_t ticket_bytes = 32;
inline constexpr std::size_t salt_bytes = 16;
/// The form, the part that is wanted, the ticket and the salt.
inline constexpr std::size_t request_header_bytes = 1 + 4 + ticket_bytes + salt_bytes;
/// The form, which part this is, and the size of the whole reply.
inline constexpr std::size_t reply_header_bytes = 1 + 4 + 4;

inline constexpr std::size_t max_request_bytes =
    max_question_bytes - request_header_bytes - exchange_seal::tag_bytes;
inline constexpr std::size_t part_bytes = 112U << 10;
inline constexpr std::size_t max_reply_bytes = 32U << 20;
static_assert(reply_header_bytes + part_bytes + exchange_seal::tag_bytes <= max_answer_bytes);

inline std::string_view as_text(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline byte_view as_bytes(std::string_view text) {
  return std::as_bytes(std::span{text});
}

template <wire_number... Numbers>
std::string encode(Numbers... numbers) {
  std::string text((sizeof numbers + ...), '\0');
  byte_writer out{std::as_writable_bytes(std::span{text})};
  (out.put(numbers), ...);
  return text;
}

/// What an exchange is bound to. The ticket stands for the daemon, and the salt for the caller.
inline std::string context_of(std::uint8_t service, const ip_address& node, std::string_view ticket,
                              std::string_view salt) {
  return encode(service)
      .append(as_text(std::as_bytes(std::span{node.bytes})))
      .append(ticket)
      .append(salt);
}

} // namespace rdsd::management_wire
