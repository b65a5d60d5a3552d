#pragma once

#include "transport/rdma/work_queue.hpp"

#include <algorithm>

namespace rdsd::rdma {

/// Puts one send together from bytes that are copied into its buffer, and bytes that the device
/// reads where they lie.
class gather_list {
public:
  /// `room` can take the whole send, and its first `written` bytes are the start of it.
  gather_list(send_request& send, std::span<std::byte> room, std::uint32_t key, std::size_t written,
              std::size_t most_pieces)
      : send_(send), room_(room.subspan(written)), key_(key), most_pieces_(most_pieces) {
    append({room.first(written), key});
  }

  void copy(byte_view bytes) {
    std::ranges::copy(bytes, room_.begin());
    if (std::exchange(ends_in_room_, true)) {
      auto& last = send_.list.at(send_.piece_count - 1).bytes;
      last = {last.data(), last.size() + bytes.size()};
    } else {
      append({room_.first(bytes.size()), key_});
    }
    room_ = room_.subspan(bytes.size());
  }

  /// Unless these bytes end the send, a piece must be left for copying the rest.
  bool can_refer(bool ends_send) const {
    return !send_.is_inline && send_.piece_count + (ends_send ? 1 : 2) <= most_pieces_;
  }
  void refer(const send_piece& piece) {
    append(piece);
    ends_in_room_ = false;
  }

private:
  void append(const send_piece& piece) { send_.list.at(send_.piece_count++) = piece; }

  send_request& send_;
  std::span<std::byte> room_;
  std::uint32_t key_;
  std::size_t most_pieces_;
  bool ends_in_room_ = true;
};

} // namespace rdsd::rdma
