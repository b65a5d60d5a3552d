#pragma once

#include "cli/common/command_line.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

/// What rds-send and rds-recv agree on. Numbers are big-endian.
namespace rdsd::cli {

/// How datagrams are told apart in a stream of bytes.
enum class framing : std::uint8_t { lines, nul_terminated, length_prefixed };

/// Also rejects --file beside another format.
framing framing_of(const command_line& given);

constexpr char terminator_of(framing format) {
  return format == framing::lines ? '\n' : '\0';
}

inline constexpr std::size_t length_prefix_bytes = 4;
std::uint32_t load_length_prefix(const char* from);
void store_length_prefix(char* to, std::uint32_t length);

/// Starts each datagram of a file: "RDSF", version 1, the kind, two zero bytes, then `offset` and
/// `file_bytes` (all ones if unknown) in 8 bytes each.
struct chunk_header {
  enum class kind : std::uint8_t {
    /// The file's bytes from `offset` on follow.
    data = 0,
    /// The file is complete, and `offset` is its size.
    end = 1,
    /// The sender gave up.
    abandoned = 2,
  };
  static constexpr std::size_t size = 24;

  kind what = kind::data;
  std::uint64_t offset = 0;
  /// Only for showing progress: a file may change while it is read.
  std::optional<std::uint64_t> file_bytes;

  std::array<char, size> encode() const;
  /// Empty if `datagram` is no chunk of a file.
  static std::optional<chunk_header> decode(std::string_view datagram);
};

} // namespace rdsd::cli
