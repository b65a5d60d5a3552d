#include "transport/security/management_gate.hpp"

#include <openssl/crypto.h>

namespace rdsd {
namespace {

namespace wire = management_wire;

std::string refusal_answer(wire::refusal why) {
  return wire::encode(wire::form::refusal, why);
}

} // namespace

management_gate::passage management_gate::take(std::string_view question, const ip_address& asked,
                                               const management_keys* keys, time_point now) {
  using enum wire::refusal;
  if (keys == nullptr)
    return {refusal_answer(off)};
  byte_reader fields{wire::as_bytes(question)};
  const auto form = fields.take<wire::form>();
  if (form == wire::form::ticket && fields.ended_cleanly())
    return {issue_ticket(now)};
  const auto part = fields.take<std::uint32_t>();
  const auto ticket = wire::as_text(fields.take_bytes(wire::ticket_bytes));
  const auto salt = wire::as_text(fields.take_bytes(wire::salt_bytes));
  const auto payload = wire::as_text(fields.rest());
  const bool has_key = form == wire::form::sealed;
  if (fields.overran() || (!has_key && form != wire::form::plain))
    return {refusal_answer(malformed)};
  auto& among = pools_.at(has_key ? 1 : 0);
  const auto serial = check_ticket(ticket, among, now);
  if (!serial)
    return {refusal_answer(stale)};

  // A repeat is checked too, since its key may have been taken away.
  std::optional<exchange_seal> seal;
  auto text = has_key ? std::nullopt : std::optional<std::string>{payload};
  for (auto secret = keys->secrets().begin(); !text && secret != keys->secrets().end(); ++secret) {
    seal = exchange_seal::derive(*secret, wire::context_of(service_, asked, ticket, salt));
    if (!seal)
      return {refusal_answer(fault)};
    text = seal->open(exchange_seal::request_place, {}, payload);
  }
  const auto known = among.held.find(*serial);
  if (!text) // `wrong_key` would say that the request has not been let through.
    return {refusal_answer(known == among.held.end() ? wrong_key : stale),
            known == among.held.end()};

  if (known != among.held.end()) {
    if (known->second.salt != salt)
      return {refusal_answer(stale)};
    known->second.last_asked = now;
    return {answer_from(known->second, part)};
  }
  if (among.held.size() == max_exchanges) {
    among.floor = std::max(among.floor, among.held.begin()->first);
    among.drop_reply(among.held.begin()->second);
    among.held.erase(among.held.begin());
  }
  among.held.emplace(*serial, record{std::string{salt}, seal, now});
  return {.request = admitted{(2 * *serial) + (has_key ? 1 : 0), has_key, std::move(*text)}};
}

std::string management_gate::reply(std::uint64_t exchange, std::string text, time_point now) {
  auto* kept = unsettled(exchange);
  if (kept == nullptr)
    return {};
  auto& among = pools_.at(exchange % 2);
  for (auto each = among.held.begin();
       among.bytes + text.size() > max_kept_bytes && each != among.held.end(); ++each)
    among.drop_reply(each->second);
  among.bytes += text.size();
  kept->reply = std::move(text);
  kept->last_asked = now;
  return answer_from(*kept, 0);
}

std::string management_gate::refuse_for_want_of_key(std::uint64_t exchange) {
  auto* kept = unsettled(exchange);
  if (kept == nullptr)
    return {};
  kept->refusal = wire::refusal::key_needed;
  return answer_from(*kept, 0);
}

void management_gate::expire(time_point now) {
  for (auto& among : pools_) {
    for (auto each = among.held.begin(); each != among.held.end();) {
      // Its ticket is older still, and so cannot be used again.
      if (now - each->second.last_asked > memory) {
        among.drop_reply(each->second);
        each = among.held.erase(each);
      } else {
        ++each;
      }
    }
  }
}

void management_gate::pool::drop_reply(record& each) {
  if (!each.reply)
    return;
  bytes -= each.reply->size();
  each.reply.reset();
  each.refusal = wire::refusal::stale;
}

std::string management_gate::issue_ticket(time_point now) {
  if (cluster_key drawn{}; !ticket_key_ && fill_with_random(drawn)) {
    ticket_key_ = drawn;
    began_ = now;
  }
  const auto ticket = ticket_for(
      ++tickets_issued_, static_cast<std::uint64_t>((now - began_) / std::chrono::milliseconds{1}));
  return ticket.empty() ? refusal_answer(wire::refusal::fault)
                        : wire::encode(wire::form::ticket) + ticket;
}

std::string management_gate::ticket_for(std::uint64_t serial, std::uint64_t issued_ms) const {
  auto ticket = wire::encode(serial, issued_ms);
  const auto hash = ticket_key_ ? keyed_hash(*ticket_key_, ticket) : std::nullopt;
  if (!hash)
    return {};
  ticket.append(hash->begin(), hash->end());
  ticket.resize(wire::ticket_bytes);
  return ticket;
}

std::optional<std::uint64_t>
management_gate::check_ticket(std::string_view ticket, const pool& among, time_point now) const {
  byte_reader fields{wire::as_bytes(ticket)};
  const auto serial = fields.take<std::uint64_t>();
  const auto issued_ms = fields.take<std::uint64_t>();
  const auto genuine = ticket_for(serial, issued_ms);
  if (genuine.size() != ticket.size() ||
      CRYPTO_memcmp(genuine.data(), ticket.data(), ticket.size()) != 0)
    return std::nullopt;
  const auto issued = began_ + std::chrono::milliseconds{static_cast<std::int64_t>(issued_ms)};
  const bool is_good = serial > among.floor && now - issued <= memory;
  return is_good || among.held.contains(serial) ? std::optional{serial} : std::nullopt;
}

management_gate::record* management_gate::unsettled(std::uint64_t exchange) {
  auto& held = pools_.at(exchange % 2).held;
  const auto found = held.find(exchange / 2);
  return found == held.end() || found->second.reply || found->second.refusal ? nullptr
                                                                             : &found->second;
}

std::string management_gate::answer_from(const record& kept, std::uint32_t part) {
  if (!kept.reply)
    return kept.refusal ? refusal_answer(*kept.refusal) : "";
  const std::string_view whole = *kept.reply;
  const auto offset = std::uint64_t{part} * wire::part_bytes;
  if (part != 0 && offset >= whole.size())
    return refusal_answer(wire::refusal::malformed);
  const auto piece = whole.substr(offset, wire::part_bytes);
  auto header = wire::encode(kept.seal ? wire::form::sealed : wire::form::plain, part,
                             static_cast<std::uint32_t>(whole.size()));
  if (!kept.seal)
    return header.append(piece);
  const auto sealed = kept.seal->close(std::uint64_t{part} + 1, header, piece);
  return sealed ? header + *sealed : refusal_answer(wire::refusal::fault);
}

} // namespace rdsd
