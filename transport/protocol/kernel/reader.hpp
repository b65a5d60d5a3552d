#pragma once

#include "api/base/result.hpp"
#include "transport/protocol/kernel/header.hpp"

#include <optional>

namespace rdsd::kernel {

/// Messages of one flow with consecutive numbers, which are the kernel's own.
struct run {
  segment messages;
  bool retransmitted = false;
  /// Of a probe or its answer, which is always alone in its run.
  std::uint32_t generation = 0;
};

/// What has come in on a link.
struct input {
  std::vector<run> runs;
  /// The latest map, if there was one.
  std::optional<std::vector<std::uint16_t>> congested_ports;
  /// These two are RDMA's.
  sequence ack = 0;
  bool wants_ack = false;

  bool is_empty() const { return runs.empty() && !congested_ports && ack == 0; }
};

/// Whether a link that begins with these bytes is a kernel's. Empty if that takes more.
std::optional<bool> opens_link(byte_view start);

/// Turns a stream of headers and payloads, cut up in any way, into runs and maps.
class reader {
public:
  /// After a failure the link is of no further use, but `out` has all that came before.
  result<> read(byte_view bytes, input& out);

private:
  result<> begin_message(std::size_t bytes_at_hand);
  void end_message(input& out);
  bool continues(const run& last, byte_view record) const;

  std::array<std::byte, header_bytes> raw_{};
  std::size_t raw_size_ = 0;
  header current_;
  /// Payloads are copied here, each behind its length. `current_`'s begins at `begin_`.
  block store_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

} // namespace rdsd::kernel
