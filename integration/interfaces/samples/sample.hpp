#pragma once

#include "api/base/address.hpp"
#include "api/base/datagram.hpp"

#include <functional>
#include <vector>

/// Values of each format, as today's code writes and reads them. Add samples, and change none.
namespace rdsd::samples {

using bytes = std::vector<std::byte>;

struct sample {
  std::string name;
  /// In the record's notation.
  std::string written;
  /// Whether a text in that notation reads as the sample's value. It may throw if not.
  std::function<bool(const std::string&)> reads;
};

using sample_list = std::vector<sample>;

/// `reads` is given what the record has. It is left out for what is never parsed.
sample of_bytes(std::string name, byte_view written, std::function<bool(byte_view)> reads = {});
/// For a file that is mostly zeroes. `reads` is given a new one.
sample of_file(std::string name, int written, std::function<bool(int)> reads);

void add_wire(sample_list& all);
void add_services(sample_list& all);
void add_channel(sample_list& all);
void add_journal(sample_list& all);

inline byte_view bytes_of(std::string_view text) {
  return std::as_bytes(std::span{text});
}

inline std::string_view text_of(byte_view some) {
  return {reinterpret_cast<const char*>(some.data()), some.size()};
}

inline constexpr ip_address here{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 1}};
inline constexpr ip_address there{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 2}};
inline constexpr socket_id some_socket{0x0102030405060708};

} // namespace rdsd::samples
