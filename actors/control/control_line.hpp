#pragma once

#include "actors/node/user_ledger.hpp"
#include "actors/runtime/loop.hpp"
#include "api/control/protocol.hpp"

namespace rdsd {

/// The part of a session that holds its connection. It reads requests and writes replies, and keeps
/// a report on its user's account for as long as the client may be reading it.
class control_line {
public:
  /// That of the descriptor that came with a request, if one did.
  using shown_cookie = std::optional<result<std::uint64_t>>;

  struct arrival {
    /// Of the whole message. 0 if the client has hung up.
    std::size_t size = 0;
    control::request asked;
    std::string_view body;
    shown_cookie shown;
  };

  control_line(rt::loop& home, unique_fd connection, std::shared_ptr<user_account> account,
               std::function<void(std::uint32_t)> on_request);
  control_line(const control_line&) = delete;
  control_line& operator=(const control_line&) = delete;
  ~control_line();

  int descriptor() const { return connection_.get(); }
  bool is_reading() const { return watch_.has_value(); }
  void stop_reading() { watch_.reset(); }
  /// Also stops reading.
  unique_fd release();

  /// The body lies in `room`, which is made on its first use.
  result<arrival> receive(std::unique_ptr<char[]>& room) const;
  /// Returns whether it was sent. After `claim_report`, the first descriptor is the report.
  bool reply(const control::reply& answer, const failure& ending, control::descriptors attached);
  bool has_descriptors_in_flight();

  [[nodiscard]] bool claim_report() { return report_claim_.try_add(1); }
  void withdraw_report();

private:
  unique_fd connection_;
  std::optional<rt::watch> watch_;
  user_claim report_claim_;
  unique_fd report_;
  bool has_sent_descriptors_ = false;
};

} // namespace rdsd
