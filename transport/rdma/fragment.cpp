#include "transport/rdma/fragment.hpp"

#include "api/base/codec.hpp"
#include "transport/protocol/wire/packet.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>

namespace rdsd::rdma {
namespace {

std::uint32_t checksum_of(byte_view header) {
  boost::crc_32_type crc;
  crc.process_bytes(header.data(), fragment_header_bytes - sizeof(std::uint32_t));
  return crc.checksum();
}

} // namespace

void encode(const fragment_header& header, std::span<std::byte> out) {
  byte_writer writer{out};
  writer.put(framing_version)
      .put(header.strand)
      .put(header.credits)
      .put(header.packet_number)
      .put(header.packet_bytes)
      .put(header.offset)
      .put(header.backlog)
      .put(std::uint16_t{header.returns_slot});
  writer.put(checksum_of(out));
}

result<fragment_header> parse_fragment_header(byte_view fragment) {
  byte_reader reader{fragment};
  const auto version = reader.take<std::uint8_t>();
  const fragment_header header{reader.take<strand>(),
                               reader.take<std::uint16_t>(),
                               reader.take<std::uint32_t>(),
                               reader.take<std::uint32_t>(),
                               reader.take<std::uint32_t>(),
                               reader.take<std::uint16_t>(),
                               (reader.take<std::uint16_t>() & 1U) != 0};
  const auto checksum = reader.take<std::uint32_t>();
  if (reader.overran())
    return failure{EPROTO, "RDMA fragment is shorter than a header"};
  if (checksum != checksum_of(fragment))
    return failure{EPROTO, "RDMA fragment has a bad header checksum"};
  if (version != framing_version)
    return failure{EPROTO, fmt::format("RDMA fragment has the unknown version {}", version)};
  if (header.strand != strand::data && header.strand != strand::control)
    return failure{EPROTO, "RDMA fragment names an unknown strand"};
  if (header.packet_bytes > max_packet_bytes)
    return failure{EPROTO, fmt::format("RDMA packet of {} bytes is above the limit of {}",
                                       header.packet_bytes, max_packet_bytes)};
  return header;
}

} // namespace rdsd::rdma
