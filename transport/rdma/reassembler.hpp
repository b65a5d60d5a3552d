#pragma once

#include "transport/protocol/wire/block.hpp"
#include "transport/rdma/fragment.hpp"

#include <array>
#include <optional>

namespace rdsd::rdma {

struct whole_packet {
  block owner;
  byte_view bytes;
};

/// Puts packets together again, one at a time in each strand. It copies, so that no reader further
/// on can hold a receive buffer.
class reassembler {
public:
  /// `fragment_payload` is what every fragment but a packet's last must carry.
  explicit reassembler(std::uint32_t fragment_payload) : fragment_payload_(fragment_payload) {}

  /// Returns the packet that this fragment completes, if any. Fails with EPROTO, after which the
  /// link is of no further use.
  result<std::optional<whole_packet>> add(const fragment_header& header, byte_view payload);

private:
  struct partial_packet {
    std::uint32_t number = 0;
    std::uint32_t total = 0;
    std::uint32_t received = 0;
    block storage;
  };

  result<> check(const partial_packet& open, const fragment_header& header,
                 byte_view payload) const;

  std::uint32_t fragment_payload_;
  std::array<partial_packet, 2> strands_;
};

} // namespace rdsd::rdma
