#pragma once

#include "api/base/codec.hpp"
#include "api/base/result.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <map>

namespace rdsd {

struct tagged_frame {
  connection_tag tag{};
  frame content;
};

/// Turns one link's input into checked frames, and puts fragmented datagrams together again.
class frame_reader {
public:
  /// What partly received datagrams may hold. One that would exceed it is read but dropped.
  static constexpr std::size_t max_reassembly_bytes = std::size_t{4} * max_datagram_bytes;

  /// Appends the whole frames at the start of `input`, which lies in `owner`, and returns how many
  /// bytes they took. It stops at a link frame. After a failure the link is of no further use.
  result<std::size_t> read(const block& owner, byte_view input, std::vector<tagged_frame>& out);
  /// Forgets what it has of a datagram under `tag`.
  void abandon(connection_tag tag);
  bool has_partial_datagram() const { return !partial_.empty(); }

private:
  struct partial_datagram {
    sequence number = 0;
    flow_name flow;
    std::uint32_t total = 0;
    std::uint32_t received = 0;
    /// Empty if the datagram is being dropped.
    block storage;
  };

  result<> read_frame(frame_type type, connection_tag tag, const block& owner, byte_reader body,
                      std::vector<tagged_frame>& out);
  result<> read_fragment(connection_tag tag, byte_reader body, std::vector<tagged_frame>& out);

  std::map<connection_tag, partial_datagram> partial_;
  std::size_t reassembly_bytes_ = 0;
};

} // namespace rdsd
