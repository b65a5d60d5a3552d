#include "cli/common/formats.hpp"

#include <boost/endian/conversion.hpp>

namespace rdsd::cli {
namespace {

constexpr std::string_view chunk_magic = "RDSF\1";
constexpr std::size_t kind_at = 5;
constexpr std::size_t offset_at = 8;
constexpr std::size_t file_bytes_at = 16;
constexpr std::uint64_t unknown_size = UINT64_MAX;

template <class Number>
Number load(const char* from) {
  Number value = 0;
  std::memcpy(&value, from, sizeof value);
  return boost::endian::big_to_native(value);
}

template <class Number>
void store(char* to, Number value) {
  boost::endian::native_to_big_inplace(value);
  std::memcpy(to, &value, sizeof value);
}

} // namespace

framing framing_of(const command_line& given) {
  given.forbid_together({"null", "length-prefixed", "file"});
  if (given.has("null"))
    return framing::nul_terminated;
  return given.has("length-prefixed") ? framing::length_prefixed : framing::lines;
}

std::uint32_t load_length_prefix(const char* from) {
  return load<std::uint32_t>(from);
}

void store_length_prefix(char* to, std::uint32_t length) {
  store(to, length);
}

std::array<char, chunk_header::size> chunk_header::encode() const {
  std::array<char, size> bytes{};
  std::ranges::copy(chunk_magic, bytes.begin());
  bytes[kind_at] = static_cast<char>(what);
  store(&bytes[offset_at], offset);
  store(&bytes[file_bytes_at], file_bytes.value_or(unknown_size));
  return bytes;
}

std::optional<chunk_header> chunk_header::decode(std::string_view datagram) {
  if (datagram.size() < size || !datagram.starts_with(chunk_magic))
    return std::nullopt;
  chunk_header header{static_cast<kind>(datagram[kind_at]),
                      load<std::uint64_t>(&datagram[offset_at])};
  if (header.what > kind::abandoned)
    return std::nullopt;
  if (const auto bytes = load<std::uint64_t>(&datagram[file_bytes_at]); bytes != unknown_size)
    header.file_bytes = bytes;
  return header;
}

} // namespace rdsd::cli
