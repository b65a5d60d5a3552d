#pragma once

#include "integration/harness/client.hpp"
#include "integration/soak/endurance/notice_board.hpp"
#include "integration/soak/endurance/payloads.hpp"

namespace rdsd::soak {

/// The client on one node. It sends to all nodes, its own too, as fast as they take it, and now and
/// then rests from sending or from reading.
class talker {
public:
  /// No two clients of a run have the same `serial`.
  talker(const plan& chosen, notice_board& board, const harness::node& home, std::uint32_t place,
         std::uint32_t serial);

  /// Returns when the run is over, or its node has lost its state. Throws on a damaged datagram, an
  /// outcome out of turn, or a failure that no loss of state accounts for.
  const ledger& run();

private:
  struct outflow {
    flow_key key;
    socket_address name;
    std::uint64_t accepted = 0;
    std::uint64_t settled = 0;
    /// `accepted` at the latest roll call.
    std::uint64_t called = 0;
    /// The destination's, as last seen.
    std::uint32_t era = 0;
    /// Failures are in order until one of the datagrams from this number on is acknowledged: they
    /// were sent to the destination's present client.
    std::optional<std::uint64_t> excused_until;
  };

  /// A time to rest, which comes every few seconds.
  class habit {
  public:
    bool is_resting(clock::time_point now, test::dice& luck);

  private:
    clock::time_point from_;
    clock::time_point until_;
  };

  /// These three return whether they found anything to do.
  bool send_some();
  bool receive_some();
  bool take_events();

  void settle(outflow& flow, const rds_event& event);
  void follow_era(outflow& flow) const;
  void answer_roll_call();
  void give_up();
  std::uint64_t number_to_send(const outflow& flow) const;

  notice_board& board_;
  notice_board::seat& seat_;
  std::uint32_t place_;
  bool sabotages_;
  test::dice luck_;
  payloads payloads_;
  harness::client socket_;
  int events_;
  std::vector<outflow> flows_;
  std::string room_ = std::string(payloads::most_bytes + 1, '\0');
  ledger ledger_;
  std::uint32_t roll_call_ = 0;
  bool has_hung_up_ = false;
};

} // namespace rdsd::soak
