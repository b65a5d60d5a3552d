#pragma once

#include "transport/security/management_wire.hpp"

namespace rdsd {

/// A caller's end of one exchange with a `management_gate`: ask `question`, as often as it takes,
/// and give the answer to `take`, until the call is no longer `going`.
class management_call {
public:
  enum class state : std::uint8_t {
    going,
    replied,
    refused,
    /// An answer was malformed, or not sealed with the key.
    forged,
  };

  /// `secret` is one of `management_keys::secrets`, or empty to go without.
  static result<management_call> begin(std::uint8_t service, const ip_address& node,
                                       const std::optional<cluster_key>& secret,
                                       std::string request);

  std::string question() const;
  state take(std::string_view answer);

  /// Whether `question` holds the request, which may so take effect.
  bool has_ticket() const { return !ticket_.empty(); }
  std::string& reply() { return reply_; }
  management_wire::refusal refusal() const { return refusal_; }

private:
  management_call() = default;

  state take_ticket(std::string_view ticket);
  state take_part(std::string_view answer);

  std::uint8_t service_ = 0;
  ip_address node_;
  std::optional<cluster_key> secret_;
  std::string salt_;
  std::string ticket_;
  std::optional<exchange_seal> seal_;
  /// Sealed once the ticket has come, if there is a secret.
  std::string request_;
  std::uint32_t part_ = 0;
  std::uint32_t reply_bytes_ = 0;
  std::string reply_;
  management_wire::refusal refusal_{};
};

} // namespace rdsd
