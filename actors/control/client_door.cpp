#include "actors/control/client_door.hpp"

#include "actors/events/raise.hpp"
#include "actors/os/allowances.hpp"
#include "actors/os/linger_guard.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

constexpr std::string_view connecting = "cannot connect to rdsd";
/// Left for the operator, and for replacing a keeper.
constexpr std::uint64_t operators_descriptors = 8;

} // namespace

caller client_door::identify(const unique_fd& connection) {
  const auto process = control::peer_of(connection.get());
  return {process.pid,
          process.uid == 0 || process.uid == geteuid(),
          {users_.account_of(process.uid), resource::clients}};
}

void client_door::admit(unique_fd connection) {
  auto client = identify(connection);
  if (!client.is_operator &&
      static_cast<std::uint64_t>(connection.get()) + operators_descriptors >= descriptor_limit()) {
    turn_away(connection);
  } else if (!client.is_operator && !check_memory_reserve(node_)) {
    node_.counters.add(counter::refusals_shortage);
    refuse(connection, {ENOMEM, std::string{connecting} + ": it is short of memory"});
  } else if (!client.seat.try_add(1)) {
    node_.counters.add(counter::refusals_user_limit);
    refuse(connection, client.seat.account()->refusal(connecting, resource::clients));
  } else {
    return spawn_session(node_, keepers_, users_, std::move(connection), std::move(client));
  }
  close_promptly(connection);
}

void client_door::admit_own(unique_fd connection) {
  auto client = identify(connection);
  client.seat.resize(1);
  spawn_session(node_, keepers_, users_, std::move(connection), std::move(client));
}

void client_door::turn_away(const unique_fd& connection) {
  node_.counters.add(counter::refusals_shortage);
  raise_descriptors_low(node_);
  refuse(connection, {EMFILE, fmt::format("{}: it is at its limit of {} descriptors", connecting,
                                          descriptor_limit())});
}

void client_door::refuse(const unique_fd& connection, const failure& why) const {
  control::send_reply(connection.get(), {}, why, {});
  // It may have come to ring a doorbell, and would not wait to hear this. The socket may be any
  // user's, since one that is handed over stays on its opener's account.
  rt::tell(node_.node, review_wanted{});
}

} // namespace rdsd
