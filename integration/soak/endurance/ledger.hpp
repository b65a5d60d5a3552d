#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <vector>

namespace rdsd::soak {

/// What one client sends to one node. Its datagrams are numbered from 0.
struct flow_key {
  std::uint32_t client = 0;
  std::uint32_t destination = 0;

  friend auto operator<=>(const flow_key&, const flow_key&) = default;
};

/// What a client can learn of a datagram. The receiver learns the last, and the sender the others.
enum class fact : std::uint8_t { accepted, acknowledged, refused, in_doubt, arrived };

/// Counts of datagrams.
struct audit {
  std::uint64_t accepted = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t refused = 0;
  std::uint64_t in_doubt = 0;
  std::uint64_t in_doubt_and_arrived = 0;

  // Each of the rest breaks the promise.
  /// Acknowledged, and never arrived.
  std::uint64_t lost = 0;
  std::uint64_t repeated = 0;
  /// First arrived after a later one.
  std::uint64_t reordered = 0;
  /// Arrived, though it was refused or never sent.
  std::uint64_t unexpected = 0;
  /// Accepted, and then given no outcome or several.
  std::uint64_t without_one_outcome = 0;
};

/// What clients have learnt, in the order in which they did. It keeps runs of numbers, so its size
/// goes with the number of faults and not of datagrams.
class ledger {
public:
  void note(flow_key flow, fact what, std::uint64_t first, std::uint64_t count = 1);

  /// As text, which `append` reads.
  void write(std::ostream& out) const;
  /// Adds what another ledger wrote, as having been learnt later. Throws if it is cut short.
  void append(std::istream& in);

  /// Holds what senders were told against what arrived.
  audit check() const;
  audit check(flow_key only) const;

private:
  struct run {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
  };
  class number_set;
  using runs_by_fact = std::array<std::vector<run>, static_cast<std::size_t>(fact::arrived) + 1>;

  static void check_flow(const runs_by_fact& flow, audit& sums);

  std::map<flow_key, runs_by_fact> flows_;
};

} // namespace rdsd::soak
