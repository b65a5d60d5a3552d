#include "actors/node/destination_book.hpp"

#include "actors/events/raise.hpp"

namespace rdsd {

std::variant<connection_actor, outcome>
destination_book::connect(const connection_key& key, const std::shared_ptr<user_account>& account) {
  if (auto known = peers_.find(key))
    return known;
  user_claim charge{account, resource::destinations};
  if (!charge.try_add(1)) {
    node_.counters.add(counter::refusals_user_limit);
    return outcome::refused_user_limit;
  }
  auto connection = check_memory_reserve(node_) ? peers_.connection_for(key) : connection_actor{};
  if (!connection) {
    node_.counters.add(counter::refusals_shortage);
    return outcome::refused_node_limit;
  }
  node_.journal_everywhere(journal::connection_charged{key, account->user()});
  charges_[key.remote][key] = std::move(charge);
  return connection;
}

void destination_book::restore(const connection_key& key,
                               const std::shared_ptr<user_account>& account) {
  (charges_[key.remote][key] = {account, resource::destinations}).resize(1);
}

void destination_book::forget_if_unmet(const ip_address& address) {
  peers_.forget_if_unmet(address);
  const auto found = charges_.find(address);
  if (found == charges_.end())
    return;
  std::erase_if(found->second, [this](const auto& each) { return !peers_.find(each.first); });
  if (found->second.empty())
    charges_.erase(found);
}

} // namespace rdsd
