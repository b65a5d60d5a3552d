#pragma once

#include "transport/security/management_wire.hpp"

#include <chrono>
#include <map>

namespace rdsd {

/// A node's end of a service that the management key guards. It lets each request through once,
/// however often its question comes, and keeps the reply for the repeats and for its further parts.
///
/// A caller first gets a ticket, for which the gate keeps nothing. That is good for one request, to
/// this gate alone, so nothing recorded is of use at another node or after a restart.
class management_gate {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// How long a ticket is good, and an exchange is kept after its latest question.
  static constexpr std::chrono::seconds memory{30};
  /// Each is for callers with a key, and once more for those without. The oldest make room.
  static constexpr std::size_t max_exchanges = 4096;
  static constexpr std::size_t max_kept_bytes = management_wire::max_reply_bytes;

  struct admitted {
    std::uint64_t exchange = 0;
    /// Otherwise the caller has shown no key at all.
    bool has_key = false;
    std::string text;
  };

  struct passage {
    /// To send back, unless it is empty.
    std::string answer;
    /// The caller has shown a wrong key.
    bool is_violation = false;
    std::optional<admitted> request;
  };

  explicit management_gate(std::uint8_t service) : service_(service) {}

  /// `asked` is the node's address to which the question came. `keys` is null if it has none.
  passage take(std::string_view question, const ip_address& asked, const management_keys* keys,
               time_point now);

  /// Each settles an exchange, and returns the answer. That is empty if the exchange is forgotten
  /// or settled already.
  std::string reply(std::uint64_t exchange, std::string text, time_point now);
  std::string refuse_for_want_of_key(std::uint64_t exchange);

  bool is_empty() const { return pools_[0].held.empty() && pools_[1].held.empty(); }
  /// Frees what has not been asked for within `memory`.
  void expire(time_point now);

private:
  struct record {
    std::string salt;
    std::optional<exchange_seal> seal;
    time_point last_asked;
    std::optional<std::string> reply;
    std::optional<management_wire::refusal> refusal;
  };

  struct pool {
    /// By the serial of the ticket.
    std::map<std::uint64_t, record> held;
    /// Tickets up to this one may have been used and forgotten.
    std::uint64_t floor = 0;
    std::size_t bytes = 0;

    void drop_reply(record& each);
  };

  std::string issue_ticket(time_point now);
  std::string ticket_for(std::uint64_t serial, std::uint64_t issued_ms) const;
  /// Returns its serial, if this gate has issued it and it is still good or in use.
  std::optional<std::uint64_t> check_ticket(std::string_view ticket, const pool& among,
                                            time_point now) const;
  record* unsettled(std::uint64_t exchange);
  static std::string answer_from(const record& kept, std::uint32_t part);

  std::uint8_t service_;
  /// Drawn for the first ticket, at `began_`.
  std::optional<cluster_key> ticket_key_;
  time_point began_;
  std::uint64_t tickets_issued_ = 0;
  /// Of callers without a key, and with one.
  std::array<pool, 2> pools_;
};

} // namespace rdsd
