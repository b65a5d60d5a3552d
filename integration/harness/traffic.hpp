#pragma once

#include "integration/harness/client.hpp"

namespace rdsd::harness {

/// Bytes that depend on nothing but `seed`.
std::string random_bytes(std::uint64_t seed, std::size_t size);

/// `full`, or `slow` on an emulated machine.
std::size_t volume(std::size_t full, std::size_t slow);

/// The sizes of numbered datagrams. Both ends must use the same.
struct size_mix {
  std::size_t least = 0;
  std::size_t most = 300;
  /// If not 0, one datagram in 64 has any size up to this.
  std::size_t rare_most = 0;
};

/// A socket whose datagrams follow from their source, destination and number, so that the
/// receiving one can tell any loss, repeat, change of order or damage. Cookies count from 1 per
/// destination. One thread may send while another receives.
class numbered_client : public client {
public:
  explicit numbered_client(const node& home, size_mix sizes = {}, std::uint16_t port = 0)
      : client(home, port), name_(name()), sizes_(sizes) {}
  /// Takes over a bound socket.
  numbered_client(client bound, size_mix sizes)
      : client(std::move(bound)), name_(name()), sizes_(sizes) {}

  void send_next(const endpoint& to, std::size_t count = 1);
  [[nodiscard]] int try_send_next(const endpoint& to);
  /// Sends until `to` is congested.
  void congest(const endpoint& to);
  std::size_t sent_to(const endpoint& to) { return sent_[to]; }

  /// Throws unless each datagram is the next from its source.
  void receive_next(std::size_t count = 1);

private:
  std::string payload(const endpoint& from, const endpoint& to, std::size_t number) const;

  endpoint name_;
  size_mix sizes_;
  std::map<endpoint, std::size_t> sent_;
  std::map<endpoint, std::size_t> received_;
};

/// Events as lines such as "3 acknowledged up to #7", "#8 refused: no socket" and "#9 in doubt:
/// cancelled". Acknowledgements that follow each other are joined, since their batching is chance.
using transcript = std::vector<std::string>;

/// Takes events until `datagrams` have their outcome, leaving out those that tell of none.
std::map<endpoint, transcript> take_outcomes(const client& sender, std::size_t datagrams);

/// Takes events up to the next of this type, and returns that.
rds_event take_event(const client& socket, rds_event_type type);

/// Takes events up to the next about writability, and returns its destination.
inline endpoint take_writable_event(const client& sender) {
  return destination_of(take_event(sender, RDSD_EVENT_WRITABLE));
}

/// Takes datagrams up to one that is `last`, and returns those before it.
std::vector<std::string> receive_until(const client& receiver, std::string_view last);

} // namespace rdsd::harness
