#pragma once

#include "transport/protocol/classes/class_table.hpp"
#include "transport/security/partition_table.hpp"

#include <chrono>
#include <functional>
#include <future>
#include <list>

/// Turns the names of users and groups in a table of partitions or classes into numbers.
namespace rdsd::config {

/// Asks the system's name service, and waits for as long as that takes.
result<> look_up_accounts(partition_table& table);
/// The same, but a name that nobody has voids its grant, unless that restricts. Returns what
/// `look_up_accounts` would have said of each.
result<std::vector<failure>> look_up_remaining_accounts(partition_table& table);
/// These two are the same for classes.
result<> look_up_class_users(class_table& table);
result<std::vector<failure>> look_up_remaining_class_users(class_table& table);

/// The same for a loop, which must not wait for a name service on the network.
template <class Table>
class basic_account_finder {
public:
  using lookup = std::function<result<>(Table&)>;

  /// The first call for a table waits this long, and later ones not at all.
  static constexpr std::chrono::milliseconds patience{20};
  /// An answer that nobody has come back for within this time is not used.
  static constexpr std::chrono::seconds keeps_for{5};
  static constexpr std::size_t max_searches = 4;

  explicit basic_account_finder(lookup ask = look_up_accounts) : ask_(std::move(ask)) {}

  /// Fails with EINPROGRESS while a thread is still looking: call it again with the same table.
  result<> resolve(Table& table);

private:
  struct finding {
    result<Table> table;
    std::chrono::steady_clock::time_point at;
  };

  struct search {
    Table wanted;
    std::shared_future<finding> found;
  };

  result<> begin(const Table& table);

  lookup ask_;
  std::list<search> searches_;
};

using account_finder = basic_account_finder<partition_table>;

} // namespace rdsd::config
