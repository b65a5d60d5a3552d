#include "actors/node/socket_directory.hpp"

#include "actors/classes/choice.hpp"
#include "actors/events/raise.hpp"
#include "actors/node/inheritance.hpp"
#include "actors/runtime/log.hpp"
#include "actors/socket/client_line.hpp"
#include "actors/socket/socket.hpp"
#include "actors/socket/socket_memory.hpp"
#include "api/channel/mapping.hpp"
#include "transport/journal/log.hpp"

#include <fmt/core.h>

namespace rdsd {
namespace {

constexpr std::chrono::milliseconds review_users_every{250};
/// With many sockets reviews are rarer, so that they take a small part of the node's time.
constexpr std::chrono::microseconds pause_per_reviewed_socket{100};
/// For each user. Each has descriptors that are on no account yet.
constexpr std::size_t max_opens_awaiting_review = 8;

} // namespace

result<> socket_directory::admit(const open_request& request) {
  if (is_closed_)
    return failure{ENETDOWN, "the node is stopping"};
  const auto account = users_.account_of(request.user);
  for (const auto& [which, more] : {std::pair<resource, std::uint64_t>{resource::sockets, 1},
                                    {resource::descriptors, request.line->descriptors()},
                                    {resource::memory, socket_memory::least_bytes}}) {
    if (account->used(which) + more <= account->limit(which))
      continue;
    node_.counters.add(counter::refusals_user_limit);
    return account->refusal("cannot open a socket", which);
  }
  if (sockets_.size() < max_sockets)
    return {};
  node_.counters.add(counter::refusals_shortage);
  return failure{ENFILE, fmt::format("the node is at its limit of {} sockets", max_sockets)};
}

bool socket_directory::await_review(open_request& request) {
  const auto user = request.user;
  const auto account = users_.account_of(user);
  if (std::exchange(request.has_awaited_review, true) ||
      account->used(resource::memory) + socket_memory::least_bytes <=
          account->limit(resource::memory))
    return false;
  auto& waiting = under_review_[user].waiting;
  if (waiting.size() == max_opens_awaiting_review)
    return false;
  waiting.push_back(rt::sealed(node_.node, std::move(request)));
  review(user);
  return true;
}

void socket_directory::open(open_request request) {
  if (await_review(request))
    return;
  if (const auto admitted = admit(request); !admitted) {
    request.reply->error = admitted.error();
    return;
  }
  node_.journal_everywhere(
      journal::socket_opened{request.socket, request.cookie, request.pid, request.user});
  add(std::move(request));
  node_.counters.add(counter::sockets_opened);
}

socket_actor socket_directory::restore(const journal::socket_image& socket, open_request request) {
  request.cookie = socket.opened.cookie;
  request.pid = socket.opened.pid;
  request.user = socket.opened.user;
  auto& place = request.inheritance->place;
  if (socket.bound)
    place = roll_.standing_of(request.socket);
  const std::pair graded{place.partition, place.level};
  auto& added = add(std::move(request));
  std::tie(added.partition, added.level) = graded;
  added.bound = socket.bound;
  added.released = socket.released;
  if (socket.released) {
    cookies_.erase(added.cookie);
    added.line->close_events();
    added.descriptors.resize(added.line->descriptors());
    if (socket.bound)
      lingering_ports_.emplace(socket.bound->port, socket.opened.socket);
  } else if (socket.bound) {
    ports_.bind(*socket.bound, socket.opened.socket);
    if (const auto claimed = node_.addresses->claim(socket.bound->address); !claimed)
      log::warning("socket {} of process {}: cannot be reached: {}", to_string(*socket.bound),
                   added.pid, claimed.error().text);
  }
  return added.actor;
}

socket_directory::entry& socket_directory::add(open_request request) {
  cookies_[request.cookie] = request.socket;
  const auto account = users_.account_of(request.user);
  auto& added = sockets_[request.socket] = {{},
                                            request.cookie,
                                            request.pid,
                                            request.line,
                                            {account, resource::sockets},
                                            {account, resource::descriptors}};
  added.memory = request.memory;
  added.seat.resize(1);
  added.descriptors.resize(added.line->descriptors());
  request.memory_claim = {account, resource::memory};
  request.memory_claim.resize(socket_memory::least_bytes);
  auto& there = node_.for_socket(request.socket);
  added.actor = spawn_socket(there, std::move(request));
  return added;
}

void socket_directory::bind(bind_request request) {
  const auto named = cookies_.find(request.cookie);
  if (named == cookies_.end())
    return;
  auto& binder = sockets_.at(named->second);
  auto where = request.where;
  const auto refuse = [&request](int code, std::string_view cause) {
    request.reply->error = {code,
                            fmt::format("cannot bind {}: {}", to_string(request.where), cause)};
  };
  const auto* own = find_rail(node_.commons->rails, where.address);
  const bool has_rdma = own != nullptr && own->rdma;
  // A client asks again if our predecessor died before it could answer.
  if (binder.bound && binder.bound->address == where.address &&
      (where.port == 0 || where.port == binder.bound->port))
    return rt::tell(binder.actor, port_granted{*binder.bound, std::move(request.reply), has_rdma,
                                               grade(named->second)});
  if (binder.bound)
    return refuse(EINVAL, "the socket is bound already");
  if (!where.address.is_wildcard() && !where.address.is_unicast())
    return refuse(EINVAL, "it is not a unicast address");
  if (request.needs_rdma && !has_rdma)
    return refuse(ENOPROTOOPT, "no RDMA device has the address");
  const auto memory = binder.memory.lock();
  if (!memory) // Its actor has ended.
    return;
  const auto seat = roll_.admit(memory->state().partition_choice.load(), request.by);
  if (!seat)
    return refuse(seat.error().code, seat.error().text);
  if (const auto claimed = node_.addresses->claim(where.address); !claimed)
    return refuse(claimed.error().code, claimed.error().text);
  if (where.port == 0) {
    const auto port = free_port(where.address, binder.user());
    if (!port)
      return refuse(EADDRINUSE, "every port is in use");
    where.port = *port;
  }
  if (where.port < port_table::first_port)
    return refuse(EINVAL, "port 1 is reserved");

  const auto rivals = ports_.rivals(where);
  for (const auto id : rivals)
    if (const auto& rival = sockets_.at(id); !rival.line->has_hung_up())
      return refuse(EADDRINUSE, rival.user() == binder.user()
                                    ? fmt::format("the port is in use by process {}", rival.pid)
                                    : "the port is in use by another user");
  // Those datagrams would seem to be the new owner's, whose own would wait behind them.
  if (lingers_for_another(where, binder.user()))
    return refuse(EADDRINUSE, "another user's datagrams are lingering on the port");
  if (!rivals.empty()) {
    sockets_.at(rivals.front()).successors.push_back(std::move(request));
    return;
  }
  roll_.enrol(named->second, *seat, request.by.ids);
  node_.journal_everywhere(journal::socket_bound{named->second, where});
  binder.bound = where;
  ports_.bind(where, named->second);
  rt::tell(binder.actor,
           port_granted{where, std::move(request.reply), has_rdma, grade(named->second)});
}

standing socket_directory::grade(socket_id id) {
  auto place = roll_.standing_of(id);
  auto& graded = sockets_.at(id);
  graded.partition = place.partition;
  graded.level = place.level;
  return place;
}

void socket_directory::follow_partitions(const std::shared_ptr<void>& waiting) {
  if (!roll_.follow_settings())
    return;
  for (const auto& [id, each] : sockets_) {
    if (!each.bound)
      continue;
    const auto before = each.level;
    rt::tell(each.actor, standing_changed{grade(id), waiting});
    node_.counters.add(counter::memberships_changed, each.level != before ? 1 : 0);
  }
}

membership socket_directory::membership_of(socket_id id) const {
  const auto found = sockets_.find(id);
  return found == sockets_.end()
             ? no_membership
             : rdsd::membership_of(found->second.partition, found->second.level);
}

std::vector<partition_status> socket_directory::describe_partitions() const {
  auto all = roll_.describe();
  const auto number_of = [](const partition_status& each) { return each.rule.number; };
  for (const auto& [id, each] : sockets_)
    if (const auto found = std::ranges::lower_bound(all, each.partition, {}, number_of);
        found != all.end() && found->rule.number == each.partition)
      ++found->sockets.at(static_cast<std::size_t>(each.level));
  return all;
}

bool socket_directory::lingers_for_another(const endpoint& where, user_id user) const {
  for (auto each = lingering_ports_.lower_bound({where.port, {}});
       each != lingering_ports_.end() && each->first == where.port; ++each) {
    const auto& earlier = sockets_.at(each->second);
    const auto& address = earlier.bound->address;
    if (earlier.user() != user &&
        (address == where.address || address == where.address.wildcard() ||
         address.wildcard() == where.address))
      return true;
  }
  return false;
}

std::optional<std::uint16_t> socket_directory::free_port(const ip_address& address, user_id user) {
  // At most half of the ports that go first can have a socket lingering.
  for (int tries = 0; tries < 64; ++tries)
    if (const auto port = ports_.free_port(address, node_.draw());
        !port || !lingers_for_another({address, *port}, user))
      return port;
  return std::nullopt;
}

void socket_directory::share(share_request& request) {
  const auto named = cookies_.find(request.cookie);
  if (named == cookies_.end())
    return;
  auto& sharer = sockets_.at(named->second);
  auto& line = *sharer.line;
  if (request.which == shared_descriptor::events && !line.has_events() &&
      !sharer.descriptors.try_add(2)) {
    node_.counters.add(counter::refusals_user_limit);
    request.reply->error =
        sharer.seat.account()->refusal("cannot turn events on", resource::descriptors);
    return;
  }
  auto shared =
      request.which == shared_descriptor::channel ? line.share_channel() : line.share_events();
  sharer.descriptors.resize(line.descriptors());
  request.reply->error = shared ? failure{} : shared.error();
  if (shared)
    request.reply->attachment = std::move(*shared);
  else if (shared.error().code == EMFILE)
    raise_descriptors_low(node_);
}

void socket_directory::close_all() {
  is_closed_ = true;
  for (const auto& [id, each] : sockets_)
    rt::tell(each.actor, hung_up{});
}

void socket_directory::release(socket_id id, bool lingers) {
  const auto found = sockets_.find(id);
  if (found == sockets_.end() || found->second.released)
    return;
  auto& leaver = found->second;
  node_.journal_everywhere(journal::socket_released{id});
  leaver.released = true;
  leaver.line->close_events();
  leaver.descriptors.resize(leaver.line->descriptors());
  cookies_.erase(leaver.cookie);
  if (leaver.bound && lingers)
    lingering_ports_.emplace(leaver.bound->port, id);
  if (leaver.bound)
    ports_.release(*leaver.bound);
  for (auto& next : std::exchange(leaver.successors, {}))
    bind(std::move(next));
}

void socket_directory::remove(socket_id id) {
  node_.journal_everywhere(journal::socket_gone{id});
  release(id, false);
  if (const auto gone = sockets_.extract(id); gone && gone.mapped().bound)
    lingering_ports_.erase({gone.mapped().bound->port, id});
  node_.commons->places.forget(id);
}

void socket_directory::review(std::optional<user_id> user) {
  if (user)
    under_review_.try_emplace(*user);
  else
    reviews_all_ = true;
  if (!review_timer_.is_running())
    review_users();
}

void socket_directory::review_users() {
  const auto users = std::exchange(under_review_, {});
  const bool takes_all = std::exchange(reviews_all_, false);
  if (users.empty() && !takes_all)
    return;
  rt::clock::duration pause{};
  for (const auto& [id, each] : sockets_) {
    const auto found = users.find(each.user());
    if (found == users.end() && !takes_all)
      continue;
    rt::tell(each.actor, found == users.end() ? user_review{} : found->second);
    pause += pause_per_reviewed_socket;
  }
  review_timer_.start(std::max<rt::clock::duration>(pause, review_users_every));
}

std::shared_ptr<user_account> socket_directory::account_of(socket_id id) const {
  const auto found = sockets_.find(id);
  return found == sockets_.end() ? nullptr : found->second.seat.account();
}

std::uint8_t socket_directory::entry::chosen_class() const {
  const auto mapped = memory.lock();
  return mapped ? mapped->state().chosen_class.load() : std::uint8_t{0};
}

const class_rule& socket_directory::class_of(socket_id id) const {
  const auto& table = node_.settings.classes;
  const auto found = sockets_.find(id);
  return found == sockets_.end()
             ? table.of(0)
             : class_for_user(table, found->second.chosen_class(), found->second.user());
}

std::uint8_t socket_directory::connection_class(socket_id id, std::uint8_t tos) {
  const auto& sender = sockets_.at(id);
  const auto [number, denied] = class_for_flow(node_.settings.classes, sender.chosen_class(), tos,
                                               node_.rdma_unavailable.empty(), sender.user());
  if (denied != 0)
    node_.counters.of_class(denied).add(class_counter::flows_denied);
  return number;
}

socket_actor socket_directory::by_id(socket_id id) const {
  const auto found = sockets_.find(id);
  return found == sockets_.end() ? socket_actor{} : found->second.actor;
}

socket_actor socket_directory::by_cookie(std::uint64_t cookie) const {
  const auto found = cookies_.find(cookie);
  return found == cookies_.end() ? socket_actor{} : by_id(found->second);
}

socket_actor socket_directory::by_port(const endpoint& destination) const {
  const auto holder = ports_.receiver(destination);
  return holder ? by_id(*holder) : socket_actor{};
}

std::optional<socket_facts> socket_directory::facts_of(socket_id id) const {
  const auto found = sockets_.find(id);
  if (found == sockets_.end() || found->second.released)
    return std::nullopt;
  const auto& each = found->second;
  const auto& rule = class_of(id);
  return socket_facts{id,         each.user(),    each.pid,
                      each.bound, each.partition, membership_of(id),
                      rule.tos,   rule.name};
}

std::optional<socket_facts> socket_directory::facts_by_cookie(std::uint64_t cookie) const {
  const auto found = cookies_.find(cookie);
  return found == cookies_.end() ? std::nullopt : facts_of(found->second);
}

bool socket_directory::is_abandoned(socket_id id) const {
  return sockets_.at(id).line->has_hung_up();
}

std::vector<socket_actor> socket_directory::all(std::optional<user_id> user) const {
  std::vector<socket_actor> actors;
  actors.reserve(sockets_.size());
  for (const auto& [id, each] : sockets_)
    if (!user || each.user() == *user)
      actors.push_back(each.actor);
  return actors;
}

} // namespace rdsd
