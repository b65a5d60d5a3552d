#pragma once

#include "tests/sim/client.hpp"

#include <deque>
#include <map>
#include <set>

namespace rdsd::sim {

/// Follows every datagram from its send to its outcome, and fails the test if the promise is
/// broken.
class ledger {
public:
  /// Sends a datagram of at least 8 bytes that carries its own serial number.
  channel::admission send(client& from, const endpoint& to, std::size_t size,
                          send_terms terms = {});
  /// Lets a stopped flow go on, if it can.
  void resume(client& from, const endpoint& to);
  /// Deadlines up to this have passed.
  void set_time(send_terms::time_point now) { now_ = now; }
  /// These return whether there was anything.
  bool receive(client& at);
  bool take_event(client& of);

  /// What is outstanding now may end in this way, which would otherwise be untrue.
  void excuse(outcome ending, const std::function<bool(const client&, const endpoint&)>& applies);
  /// The client will never learn its outcomes.
  void write_off(const client& lost);

  bool is_settled() const { return open_ == 0; }
  /// Once all receivers have been drained.
  void audit() const;
  std::size_t count(outcome ending) const;

private:
  struct entry {
    const client* from = nullptr;
    endpoint to;
    std::size_t size = 0;
    send_terms terms;
    /// How often its flow had been resumed.
    std::size_t resumes = 0;
    std::optional<outcome> ending;
    std::set<outcome> excuses;
    bool written_off = false;
    const client* delivered_to = nullptr;
  };

  void conclude(std::uint64_t serial, outcome ending);
  std::string describe(std::uint64_t serial) const;

  /// A datagram's serial number, which is its cookie too, is its place here plus one.
  std::deque<entry> entries_;
  std::map<std::pair<const client*, endpoint>, std::deque<std::uint64_t>> outstanding_;
  /// By receiver, the address at which it received, and source.
  std::map<std::tuple<const client*, endpoint, endpoint>, std::uint64_t> latest_;
  std::map<std::pair<const client*, endpoint>, std::size_t> resumes_;
  /// Flows that a failure has stopped.
  std::set<std::tuple<const client*, endpoint, std::size_t>> stopped_;
  send_terms::time_point now_;
  std::size_t open_ = 0;
};

} // namespace rdsd::sim
