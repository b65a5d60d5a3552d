#pragma once

#include <rdsd/types.hpp>

#include <map>
#include <string>

namespace rdsd::cli {

/// What became of the datagrams that rds-send had to send. They are numbered from 1.
class tally {
public:
  std::uint64_t next_number() const { return sent_ + 1; }
  void add_sent() { ++sent_; }
  void add_unsent() { ++unsent_; }
  /// Its cookie must be the datagram's number.
  void add(const rds::event& event);
  /// Nobody is left to tell the outcome of what is outstanding.
  void write_off_outstanding();

  std::uint64_t outstanding() const { return sent_ - acknowledged_ - failed_; }
  bool any_failed() const { return failed_ > 0; }
  bool all_acknowledged() const { return acknowledged_ == sent_ + unsent_; }

  /// How many were not acknowledged, and why.
  std::string shortfall(const rds::endpoint& destination) const;

private:
  void add_failed(const std::string& fate, std::uint64_t first_number, std::uint64_t count);

  std::uint64_t sent_ = 0;
  std::uint64_t unsent_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t failed_ = 0;
  std::uint64_t first_failed_ = 0;
  std::map<std::string, std::uint64_t> failed_by_fate_;
};

} // namespace rdsd::cli
