#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace rdsd {

// The names are those of `rdsctl status`; docs/tools.md says what each one counts.
// clang-format off
#define RDSD_COUNTERS(each)                                                                        \
  each(datagrams_sent) each(datagrams_resent) each(datagrams_acknowledged)                         \
  each(datagrams_refused) each(datagrams_in_doubt) each(datagrams_delivered)                       \
  each(datagrams_unread_at_close) each(duplicates_dropped) each(refusals_no_socket)                \
  each(refusals_busy) each(pings_answered) each(packets_sent) each(bare_acks_sent)                 \
  each(acks_piggybacked) each(ports_congested) each(links_established) each(links_lost)            \
  each(dials_failed) each(links_rejected) each(malformed_frames) each(peer_restarts)               \
  each(sockets_opened) each(corrupt_channels) each(bad_requests) each(actor_failures)              \
  each(rdma_sends) each(rdma_sends_inline) each(rdma_sends_signalled) each(rdma_doorbells)         \
  each(rdma_credit_updates) each(rdma_completions) each(rdma_refills) each(rdma_refills_capped)
// clang-format on

enum class counter : std::uint8_t {
#define RDSD_ENUMERATOR(name) name,
  RDSD_COUNTERS(RDSD_ENUMERATOR)
#undef RDSD_ENUMERATOR
};

inline constexpr std::array counter_names{
#define RDSD_NAME(name) std::string_view{#name},
    RDSD_COUNTERS(RDSD_NAME)
#undef RDSD_NAME
};

/// A node's totals, which outlive the actors that add to them. Add once per batch.
class counter_set {
public:
  void add(counter which, std::uint64_t amount = 1) {
    if (amount != 0)
      values_[static_cast<std::size_t>(which)].fetch_add(amount, std::memory_order_relaxed);
  }
  std::uint64_t operator[](counter which) const {
    return values_[static_cast<std::size_t>(which)].load(std::memory_order_relaxed);
  }

private:
  std::array<std::atomic<std::uint64_t>, counter_names.size()> values_{};
};

} // namespace rdsd
