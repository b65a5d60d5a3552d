#pragma once

#include "transport/rdma/packet_sender.hpp"
#include "transport/rdma/reassembler.hpp"
#include "transport/rdma/terms.hpp"

#include <algorithm>

namespace rdsd::rdma {

/// One end of a connected link: packets go in and come out whole. It ties both directions to one
/// balance of credits. Call `post` after anything else that is not const.
class packet_pipe {
public:
  packet_pipe(std::shared_ptr<work_queue> queue, send_memory memory, receive_seat& seat,
              terms theirs)
      : seat_(seat), credits_(theirs.credits, seat), reassembler_(fragment_payload(theirs)),
        sender_(std::move(queue), std::move(memory), fragment_payload(theirs)) {}

  packet_sender& sender() { return sender_; }
  result<posted_chain> post(packet_sender::time_point now) { return sender_.post(credits_, now); }

  /// Reads the seat's oldest buffer, and returns the packet that it completes, if any.
  result<std::optional<whole_packet>> on_received(std::size_t size,
                                                  std::size_t longest_packet = SIZE_MAX) {
    const auto fragment = seat_.oldest().first(size);
    const auto header = parse_fragment_header(fragment);
    if (!header)
      return header.error();
    if (header->packet_bytes > longest_packet)
      return failure{EPROTO, "RDMA packet is too long for a link that has had no hello"};
    if (auto paid = credits_.on_fragment(*header); !paid)
      return paid.error();
    auto assembled = reassembler_.add(*header, fragment.subspan(fragment_header_bytes));
    seat_.release_oldest();
    return assembled;
  }

private:
  static std::uint32_t fragment_payload(terms theirs) {
    return std::min(buffer_bytes, theirs.buffer_bytes) - fragment_header_bytes;
  }

  receive_seat& seat_;
  credits credits_;
  reassembler reassembler_;
  packet_sender sender_;
};

} // namespace rdsd::rdma
