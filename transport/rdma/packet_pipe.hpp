#pragma once

#include "transport/rdma/packet_sender.hpp"
#include "transport/rdma/reassembler.hpp"
#include "transport/rdma/receive_ring.hpp"
#include "transport/rdma/terms.hpp"

#include <algorithm>

namespace rdsd::rdma {

/// One end of a connected link: packets go in and come out whole. It ties both directions to one
/// balance of credits. Call `post` after anything else that is not const.
class packet_pipe {
public:
  packet_pipe(std::shared_ptr<work_queue> queue, send_accounts accounts, terms ours, terms theirs)
      : credits_(theirs.credits, ours.credits), gauge_(ours.credits),
        reassembler_(fragment_payload(ours, theirs)),
        sender_(std::move(queue), std::move(accounts), fragment_payload(ours, theirs)) {}

  packet_sender& sender() { return sender_; }
  result<posted_chain> post(packet_sender::time_point now) { return sender_.post(credits_, now); }

  /// Takes the bytes of one completed receive, and returns the packet that they complete, if any.
  result<std::optional<whole_packet>> on_received(byte_view fragment) {
    gauge_.on_used();
    const auto header = parse_fragment_header(fragment);
    if (!header)
      return header.error();
    if (auto paid = credits_.on_fragment(header->credits); !paid)
      return paid.error();
    return reassembler_.add(*header, fragment.subspan(fragment_header_bytes));
  }

  /// The argument for a `receive_ring::refill`, or 0 if none is due. Pass its result back.
  std::uint32_t take_refill_request() { return gauge_.take_request(); }
  void on_refilled(std::uint32_t posted) {
    gauge_.on_refilled(posted);
    credits_.on_posted(posted);
  }

private:
  static std::uint32_t fragment_payload(terms ours, terms theirs) {
    return std::min(ours.buffer_bytes, theirs.buffer_bytes) - fragment_header_bytes;
  }

  credits credits_;
  refill_gauge gauge_;
  reassembler reassembler_;
  packet_sender sender_;
};

} // namespace rdsd::rdma
