#include "transport/protocol/kernel/header.hpp"

#include "api/base/codec.hpp"

namespace rdsd::kernel {
namespace {

constexpr std::uint8_t generation_extension = 6;
/// An extension has no length field. These are the bodies of types 0 to 9 in the newest kernels.
constexpr std::array<std::size_t, 10> extension_bytes{0, 4, 4, 8, 8, 2, 4, 4, 1, 8};

template <class T>
T reversed(T value) {
  if constexpr (sizeof(T) == 8)
    return __builtin_bswap64(value);
  else if constexpr (sizeof(T) == 4)
    return __builtin_bswap32(value);
  else
    return __builtin_bswap16(value);
}

template <class T>
T take_big_endian(byte_reader& in) {
  return reversed(in.take<T>());
}

} // namespace

header header::from(std::span<const std::byte, header_bytes> bytes) {
  byte_reader in{bytes};
  header read{take_big_endian<sequence>(in),
              take_big_endian<sequence>(in),
              take_big_endian<std::uint32_t>(in),
              take_big_endian<std::uint16_t>(in),
              take_big_endian<std::uint16_t>(in),
              in.take<std::uint8_t>(),
              in.take<std::uint8_t>()};
  in.take<std::uint32_t>();
  read.checksum = take_big_endian<std::uint16_t>(in);
  in.take_into(std::as_writable_bytes(std::span{read.extensions}));
  return read;
}

void header::write(std::span<std::byte, header_bytes> out) const {
  byte_writer{out}
      .put(reversed(number))
      .put(reversed(ack))
      .put(reversed(length))
      .put(reversed(source_port))
      .put(reversed(destination_port))
      .put(flags)
      .put(credit)
      .put(std::uint32_t{0})
      .put(reversed(checksum))
      .put(std::as_bytes(std::span{extensions}));
}

std::uint32_t header::generation() const {
  byte_reader in{std::as_bytes(std::span{extensions})};
  for (auto type = in.take<std::uint8_t>(); type != 0 && type < extension_bytes.size();
       type = in.take<std::uint8_t>()) {
    if (type == generation_extension)
      return take_big_endian<std::uint32_t>(in);
    in.take_bytes(extension_bytes.at(type));
  }
  return 0;
}

} // namespace rdsd::kernel
