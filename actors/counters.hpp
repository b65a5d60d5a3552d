#pragma once

#include "actors/classes/counters.hpp"
#include "actors/discards.hpp"
#include "actors/runtime/tally.hpp"

#include <array>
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
  each(authentication_failures) each(addresses_refused)                                            \
  each(questions_taken) each(answers_dropped)                                                      \
  each(management_requests) each(management_refusals) each(management_key_violations)              \
  each(refusals_partition) each(binds_denied) each(memberships_changed)                            \
  each(reloads) each(reloads_refused) each(links_revoked)                                          \
  each(failovers) each(connections_moved) each(probes_sent) each(links_silent)                     \
  each(sends_buffer_full) each(sends_port_congested) each(sends_port_awaited)                      \
  each(congestion_updates)                                                                         \
  each(kernel_maps_sent) each(kernel_maps_received) each(kernel_proofs_asked)                      \
  each(kernel_links_paused) each(kernel_knocks)                                                    \
  each(sockets_opened) each(corrupt_channels) each(bad_requests) each(actor_failures)              \
  each(refusals_user_limit) each(refusals_shortage) each(sockets_over_limit)                       \
  each(events_raised) each(events_dropped)                                                         \
  each(name_lookups) each(name_lookups_unknown) each(name_lookups_refused)                         \
  each(sidr_requests_sent) each(sidr_requests_received)                                            \
  each(rdma_sends) each(rdma_sends_inline) each(rdma_sends_signalled) each(rdma_doorbells)         \
  each(rdma_limit_events) each(rdma_receive_buffers_added) each(rdma_receive_buffers_removed)      \
  each(rdma_devices_removed)                                                                       \
  each(rdma_credit_updates) each(rdma_completions) each(rdma_refills) each(rdma_refills_capped) \
  each(rdma_bytes_zero_copy) each(rdma_bytes_copied) each(rdma_channel_registrations)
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

/// One loop's totals, which outlive the actors that add to them. Add once per batch.
class alignas(64) counter_set {
public:
  void add(counter which, std::uint64_t amount = 1) {
    values_[static_cast<std::size_t>(which)].add(amount);
  }

  std::uint64_t operator[](counter which) const {
    return values_[static_cast<std::size_t>(which)].value();
  }

  void add(discard why, std::uint64_t datagrams) {
    discards_[static_cast<std::size_t>(why)].add(datagrams);
  }

  void add_pings(std::uint64_t arrived, std::uint64_t answered) {
    add(counter::pings_answered, answered);
    add(discard::arrived_ping_overrun, arrived - answered);
  }

  std::uint64_t operator[](discard why) const {
    // These have counters of their own, which are not added to twice.
    if (why == discard::arrived_no_socket)
      return (*this)[counter::refusals_no_socket];
    if (why == discard::arrived_partition)
      return (*this)[counter::refusals_partition];
    if (why == discard::unread_at_close)
      return (*this)[counter::datagrams_unread_at_close];
    return discards_[static_cast<std::size_t>(why)].value();
  }

  /// By the class's number. They count only while the node has classes.
  class_counter_set& of_class(std::uint8_t tos) { return classes_[tos]; }
  const class_counter_set& of_class(std::uint8_t tos) const { return classes_[tos]; }

private:
  std::array<rt::tally, counter_names.size()> values_{};
  std::array<rt::tally, discard_names.size()> discards_{};
  std::array<class_counter_set, UINT8_MAX + 1> classes_{};
};

} // namespace rdsd
