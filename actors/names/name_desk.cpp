#include "actors/names/name_desk.hpp"

#include "actors/events/raise.hpp"
#include "api/base/class_name.hpp"
#include "transport/journal/log.hpp"

#include <algorithm>

namespace rdsd {
namespace {

static_assert(max_class_name_bytes <= max_answered_class_bytes);

/// A client that wants to wait longer asks again.
constexpr std::uint64_t longest_sidr_patience_ms = 10'000;

journal::name_text journalled(const std::string& name) {
  journal::name_text text{};
  std::ranges::copy(name, text.begin());
  return text;
}

name_holder holder_of(const socket_facts& socket) {
  return {socket.id, socket.user, *socket.bound, socket.partition};
}

} // namespace

name_desk::name_desk(node_context& node, socket_directory& sockets, service_desk& questions)
    : node_(node), sockets_(sockets) {
  questions.serve(service_kind::names, [this](const question& asked) { hear(asked); });
}

void name_desk::restore(const journal::image& past) {
  for (const auto& [place, record] : past.names) {
    const auto socket = sockets_.facts_of(record.socket);
    auto terms = parse_registration(record.terms);
    if (!socket || !socket->bound || !terms || !registry_.add(holder_of(*socket), *terms))
      node_.journal->write(journal::name_dropped{record.socket, record.name});
  }
}

void name_desk::on(name_request& request) {
  const auto socket = sockets_.facts_by_cookie(request.cookie);
  if (!socket)
    return;
  result<> done;
  if (request.action == name_action::remove)
    done = remove(socket->id, request.body);
  else if (!socket->bound)
    done = failure{ENOTCONN, "the socket is not bound"};
  else if (request.action == name_action::add)
    done = add(*socket, request.body);
  else
    done = ask_over_sidr(*socket, request);
  if (request.reply)
    request.reply->error = done ? failure{} : done.error();
}

result<> name_desk::add(const socket_facts& socket, std::string_view registration) {
  auto terms = parse_registration(std::as_bytes(std::span{registration}));
  if (!terms)
    return terms.error();
  if (socket.member.partition() == no_membership.partition())
    return failure{EACCES, "the socket is a member of no partition"};
  sweep(socket.partition, terms->name);
  // Neither one that has lost its grant nor a limited member can keep a name from a full member.
  const bool outranks = terms->takes_over && !socket.member.is_limited();
  for (const auto rival : registry_.holders(socket.partition, terms->name))
    if (const auto member = sockets_.membership_of(rival);
        member.partition() != socket.partition || (outranks && member.is_limited()))
      std::ignore = remove(rival, terms->name);
  const auto loser = registry_.add(holder_of(socket), *terms);
  if (!loser) {
    if (const int code = loser.error().code; code != EADDRINUSE)
      node_.counters.add(code == EDQUOT ? counter::refusals_user_limit
                                        : counter::refusals_shortage);
    return loser.error();
  }
  journal::name_registered record{socket.id, journalled(terms->name)};
  terms->takes_over = false;
  std::ranges::copy(encode_registration(*terms), record.terms.begin());
  if (*loser)
    node_.journal->add(journal::name_dropped{**loser, record.name});
  node_.journal->write(record);
  return {};
}

result<> name_desk::remove(socket_id socket, std::string_view name) {
  const auto plain = canonical_name(name);
  if (!plain)
    return plain.error();
  if (registry_.remove(socket, *plain))
    node_.journal->write(journal::name_dropped{socket, journalled(*plain)});
  return {};
}

void name_desk::sweep(std::uint16_t partition, const std::string& name) {
  for (const auto socket : registry_.holders(partition, name))
    if (sockets_.is_abandoned(socket))
      std::ignore = remove(socket, name);
}

result<> name_desk::ask_over_sidr(const socket_facts& socket, name_request& request) {
  auto name = canonical_name(request.body);
  if (!name)
    return name.error();
  if (socket.member.partition() != default_partition)
    return failure{EINVAL, "SIDR finds only the default partition's names"};
  const auto& from = socket.bound->address;
  if (!request.host.is_unicast() || !from.is_unicast() || from.is_v4() != request.host.is_v4())
    return failure{EINVAL, "SIDR needs two unicast addresses of one family"};
  if (!node_.settings.uses_sidr())
    return failure{EPERM, node_.settings.sidr == sidr_choice::off
                              ? "SIDR is turned off on this node (rdsd --sidr)"
                              : "this node has a key, which SIDR cannot check (rdsd --sidr on)"};
  if (auto allowed = node_.admit(request.host); !allowed)
    return allowed;
  auto* verbs = node_.driver_of(transport_kind::rdma);
  if (verbs == nullptr)
    return failure{ENODEV, "SIDR needs RDMA: " + node_.rdma_unavailable};
  // Its event channel is one more of the daemon's descriptors.
  user_claim channel{sockets_.account_of(socket.id), resource::descriptors};
  if (!channel.try_add(1)) {
    node_.counters.add(counter::refusals_user_limit);
    return channel.account()->refusal("no room for SIDR", resource::descriptors);
  }
  verbs->look_up(
      {from, request.host, encode_query({std::move(*name), socket.member.is_limited()}),
       std::chrono::milliseconds{std::min(request.patience_ms, longest_sidr_patience_ms)},
       std::move(channel), std::move(request.reply)});
  return {};
}

void name_desk::hear(const question& asked) {
  const auto& by = asked.by;
  if (asked.header.version != names_version) {
    note({name_status::wrong_version}, by.from.address, by.asked, by.member);
    auto header = asked.header;
    header.version = names_version;
    return by.decline(header, answer_status::wrong_version);
  }
  const auto given = answer(asked.body, by.asked, by.member);
  note(given, by.from.address, by.asked, by.member);
  by.answer(asked.header, encode_name_answer(given));
}

void name_desk::on(const sidr_query& query) {
  node_.counters.add(counter::sidr_requests_received);
  name_answer given{name_status::refused};
  if (!node_.settings.uses_sidr())
    given.refusal = name_refusal::sidr_is_off;
  else if (!node_.admit(query.from) || query.asked.is_loopback() ||
           !node_.addresses->owns(query.asked))
    given.refusal = name_refusal::not_allowed;
  else
    given = answer(query.bytes, query.asked, {});
  note(given, query.from, query.asked, {});
  query.reply(given.status == name_status::found, encode_name_answer(given));
}

name_answer name_desk::answer(byte_view query, const ip_address& asked, membership asker) {
  const auto wanted = parse_query(query);
  if (!wanted)
    return wanted.error().code == EPROTONOSUPPORT
               ? name_answer{name_status::wrong_version}
               : name_answer{name_status::refused, name_refusal::malformed};
  sweep(asker.partition(), wanted->name);
  auto given = registry_.look_up(wanted->name, asked,
                                 {asker.partition(), asker.is_limited() || wanted->is_limited},
                                 [this](socket_id id) { return sockets_.membership_of(id); });
  if (const auto socket = given.names_a_socket() ? sockets_.facts_of(given.socket) : std::nullopt) {
    given.traffic_class = socket->traffic_class;
    given.class_name = socket->class_name;
  }
  return given;
}

void name_desk::note(const name_answer& given, const ip_address& from, const ip_address& asked,
                     membership asker) {
  node_.counters.add(counter::name_lookups);
  if (given.status == name_status::unknown)
    node_.counters.add(counter::name_lookups_unknown);
  else if (given.status == name_status::refused || given.status == name_status::wrong_version)
    node_.counters.add(counter::name_lookups_refused);
  if (given.refusal == name_refusal::both_limited)
    raise_event(node_, {.kind = node_event_kind::partition_violation,
                        .local = endpoint{asked, service_port},
                        .remote = endpoint{from},
                        .partition = asker.partition(),
                        .text = "a limited member looked up the name of another"});
}

std::vector<service_status> name_desk::describe(std::optional<user_id> user) const {
  std::vector<service_status> services;
  for (const auto& [place, each] : registry_.entries())
    if (each.holder.user == user.value_or(each.holder.user))
      if (auto socket = sockets_.facts_of(each.holder.socket))
        services.push_back({each.terms, std::move(*socket)});
  return services;
}

} // namespace rdsd
