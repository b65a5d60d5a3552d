#include "cli/rds-send/tally.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/format.h>

namespace rdsd::cli {

void tally::add(const rds::event& event) {
  if (event.type == rds::event_type::acknowledged)
    acknowledged_ += event.count;
  else if (event.type == rds::event_type::refused)
    add_failed(fmt::format("refused ({})", describe(event.reason)), event.cookie, 1);
  else if (event.type == rds::event_type::in_doubt)
    add_failed(fmt::format("in doubt ({})", describe(event.reason)), event.cookie, 1);
}

void tally::write_off_outstanding() {
  if (const auto count = outstanding(); count > 0)
    add_failed("in doubt (no word from the daemon)", next_number() - count, count);
}

void tally::add_failed(const std::string& fate, std::uint64_t first_number, std::uint64_t count) {
  if (failed_ == 0)
    first_failed_ = first_number;
  failed_ += count;
  failed_by_fate_[fate] += count;
}

std::string tally::shortfall(const rds::endpoint& destination) const {
  std::vector<std::string> fates;
  fates.reserve(failed_by_fate_.size() + 1);
  for (const auto& [fate, count] : failed_by_fate_)
    fates.push_back(fmt::format("{} {}", count, fate));
  if (unsent_ > 0)
    fates.push_back(fmt::format("{} not sent", unsent_));
  const std::uint64_t total = sent_ + unsent_;
  const std::uint64_t first = any_failed() ? first_failed_ : next_number();
  return fmt::format("{} of {} to {} not acknowledged{}: {}", total - acknowledged_,
                     count_text(total, "datagram"), destination.to_string(),
                     acknowledged_ > 0 ? fmt::format(", from number {}", first) : "",
                     fmt::join(fates, ", "));
}

} // namespace rdsd::cli
