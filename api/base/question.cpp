#include "api/base/question.hpp"

#include "api/base/codec.hpp"

namespace rdsd {
namespace {

/// "RDSQ" and "RDSA".
constexpr std::uint32_t question_magic = 0x51534452;
constexpr std::uint32_t answer_magic = 0x41534452;

std::vector<std::byte> encode_with(std::uint32_t magic, const service_header& header,
                                   byte_view body) {
  std::vector<std::byte> bytes(service_header_bytes + body.size());
  byte_writer{bytes}
      .put(magic)
      .put(header.service)
      .put(header.version)
      .put(header.status)
      .put(std::uint8_t{0})
      .put(header.id)
      .put(body);
  return bytes;
}

std::optional<service_message> parse_with(std::uint32_t magic, byte_view datagram) {
  byte_reader in{datagram};
  if (in.take<std::uint32_t>() != magic)
    return std::nullopt;
  service_header header;
  header.service = in.take<service_kind>();
  header.version = in.take<std::uint8_t>();
  header.status = in.take<answer_status>();
  in.take<std::uint8_t>();
  header.id = in.take<std::uint64_t>();
  if (in.overran())
    return std::nullopt;
  return service_message{header, in.rest()};
}

} // namespace

std::vector<std::byte> encode_question(const service_header& header, byte_view body) {
  return encode_with(question_magic, header, body);
}

std::vector<std::byte> encode_answer(const service_header& header, byte_view body) {
  return encode_with(answer_magic, header, body);
}

std::optional<service_message> parse_question(byte_view datagram) {
  return parse_with(question_magic, datagram);
}

std::optional<service_message> parse_answer(byte_view datagram) {
  return parse_with(answer_magic, datagram);
}

} // namespace rdsd
