#pragma once

#include <endian.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

/// What the two sides of `rdsctl bench` agree on.
namespace rdsd::cli::bench {

inline constexpr std::uint16_t default_port = 5201;
inline constexpr std::size_t largest_datagram = 1 << 20;

/// A client numbers its requests, from 0 for its hello.
enum class kind : std::uint8_t {
  hello = 0,
  /// The only request without an answer.
  data = 1,
  /// Answered with the whole datagram.
  echo = 2,
  goodbye = 3,
  /// From either side, and ignored. If it is refused, the other side has gone.
  probe = 4,
  /// An answer has its request's number.
  answer = 5,
  /// To a hello: another client is measuring.
  busy = 6,
  /// The server does not take the sender for its client.
  stranger = 7,
  /// The server expected this number, and got another.
  out_of_order = 8,
};

/// Starts each datagram: "RDSB", the version, the kind, two zero bytes, and a big-endian number.
struct header {
  static constexpr std::size_t size = 16;
  static constexpr std::uint8_t our_version = 1;

  kind what = kind::hello;
  std::uint64_t number = 0;
  std::uint8_t version = our_version;

  void store(std::span<char> datagram) const {
    const std::array<char, 8> front{
        'R', 'D', 'S', 'B', static_cast<char>(version), static_cast<char>(what)};
    const std::uint64_t big_endian = htobe64(number);
    std::memcpy(datagram.data(), front.data(), front.size());
    std::memcpy(&datagram[front.size()], &big_endian, sizeof big_endian);
  }

  /// Empty if `datagram` is something else.
  static std::optional<header> load(std::span<const char> datagram) {
    if (datagram.size() < size || std::memcmp(datagram.data(), "RDSB", 4) != 0)
      return std::nullopt;
    std::uint64_t big_endian = 0;
    std::memcpy(&big_endian, &datagram[8], sizeof big_endian);
    return header{static_cast<kind>(datagram[5]), be64toh(big_endian),
                  static_cast<std::uint8_t>(datagram[4])};
  }
};

} // namespace rdsd::cli::bench
