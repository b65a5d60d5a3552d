#pragma once

#include "transport/security/partition_table.hpp"

#include <chrono>
#include <functional>
#include <future>
#include <list>

/// Turns the names of users and groups in a partition table into numbers.
namespace rdsd::config {

/// Asks the system's name service, and waits for as long as that takes.
result<> look_up_accounts(partition_table& table);

/// The same for a loop, which must not wait for a name service on the network.
class account_finder {
public:
  using lookup = std::function<result<>(partition_table&)>;

  /// The first call for a table waits this long, and later ones not at all.
  static constexpr std::chrono::milliseconds patience{20};
  /// An answer that nobody has come back for within this time is not used.
  static constexpr std::chrono::seconds keeps_for{5};
  static constexpr std::size_t max_searches = 4;

  explicit account_finder(lookup ask = look_up_accounts) : ask_(std::move(ask)) {}

  /// Fails with EINPROGRESS while a thread is still looking: call it again with the same table.
  result<> resolve(partition_table& table);

private:
  struct finding {
    result<partition_table> table;
    std::chrono::steady_clock::time_point at;
  };

  struct search {
    partition_table wanted;
    std::shared_future<finding> found;
  };

  result<> begin(const partition_table& table);

  lookup ask_;
  std::list<search> searches_;
};

} // namespace rdsd::config
