#pragma once

#include "transport/protocol/delivery/datagram_source.hpp"
#include "transport/protocol/wire/frames.hpp"

#include <memory>

namespace rdsd {

/// What a send window puts its runs into. Each dialect has one.
class run_writer {
public:
  /// Payloads of this size and more go from the sender's channel straight to the link.
  static constexpr std::size_t borrow_from_bytes = 4096;

  virtual ~run_writer() = default;

  virtual std::size_t size() const = 0;
  virtual void write_datagrams(sequence first, const flow_name& flow,
                               std::span<const queued_datagram> datagrams,
                               const std::shared_ptr<const lender>& owner, bool stops_flow) = 0;
  /// A part of `payload` that starts at `offset`. Returns the offset of the next part.
  virtual std::uint32_t write_fragment(sequence number, const flow_name& flow, byte_view payload,
                                       std::uint32_t offset,
                                       const std::shared_ptr<const lender>& owner,
                                       bool stops_flow) = 0;
  virtual void write_skip(sequence first, std::uint32_t count) = 0;
  virtual void write_rewind(sequence number, const flow_name& flow) = 0;

  /// Whose datagrams follow. Only the native dialect can say anything but the default.
  void set_member(membership member) { member_ = member; }

protected:
  membership member() const { return member_; }

private:
  membership member_;
};

} // namespace rdsd
