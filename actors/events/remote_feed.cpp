#include "actors/events/remote_feed.hpp"

#include "actors/management/violations.hpp"
#include "transport/security/read_protection.hpp"

namespace rdsd {
namespace {

constexpr std::chrono::milliseconds longest_hold{5000};
static_assert(longest_hold < event_board::lease && longest_hold < management_gate::memory);

void send_sealed(const asker& to, const service_header& header, std::string_view answer) {
  if (!answer.empty())
    to.answer(header, std::as_bytes(std::span{answer}));
}

} // namespace

void remote_feed::take(const question& asked) {
  if (auto header = asked.header;
      std::exchange(header.version, event_feed_version) != event_feed_version)
    return asked.by.decline(header, answer_status::wrong_version);
  const auto now = node_.home->now();
  const auto passed =
      gate_.take({reinterpret_cast<const char*>(asked.body.data()), asked.body.size()},
                 asked.by.asked, node_.settings.management_keys.get(), now);
  if (passed.is_violation)
    note_key_violation(node_, asked.by.from.address, "a wrong management key");
  send_sealed(asked.by, asked.header, passed.answer);
  if (!passed.request)
    return;
  review_by(now + event_board::lease);
  const auto& request = *passed.request;
  if (request.has_key ||
      (asked.by.member == membership{} && is_open(node_.settings.protection, secrecy::details)))
    return take_poll({asked.by, asked.header, request.exchange}, request.has_key, request.text);
  note_key_violation(node_, asked.by.from.address, "no management key");
  send_sealed(asked.by, asked.header, gate_.refuse_for_want_of_key(request.exchange));
}

void remote_feed::take_poll(exchange open, bool has_key, std::string_view bytes) {
  const auto poll = parse_poll(bytes);
  if (!poll)
    return reply(open, encode_feed_refusal(poll.error()));
  const subscriber who{has_key ? subscriber::origin::with_key : subscriber::origin::without_key,
                       open.by.local_user ? ip_address{} : open.by.from.address, open.by.local_user,
                       static_cast<std::uint64_t>(open.by.socket)};
  const auto now = node_.home->now();
  held_.erase(who); // It has given that one up.
  const auto got = board_.poll(who, *poll, now);
  if (!got)
    return reply(open, encode_feed_refusal(got.error()));
  if (const auto& batch = *got)
    return reply(open, encode_batch(*batch));
  open.held_until = now + std::min(std::chrono::milliseconds{poll->hold_ms}, longest_hold);
  review_by(open.held_until);
  held_.emplace(who, std::move(open));
}

void remote_feed::answer(const subscriber& who) {
  const auto batch = board_.answer(who);
  if (const auto open = held_.extract(who))
    reply(open.mapped(), encode_batch(batch));
}

void remote_feed::reply(const exchange& open, std::string bytes) {
  send_sealed(open.by, open.header, gate_.reply(open.number, std::move(bytes), node_.home->now()));
}

void remote_feed::review() {
  const auto now = node_.home->now();
  for (auto each = held_.begin(); each != held_.end();) {
    const auto who = each->first;
    if (const auto until = each++->second.held_until; until <= now)
      answer(who);
    else
      review_by(until);
  }
  if (const auto next = board_.expire(now))
    review_by(*next);
  gate_.expire(now);
  if (!gate_.is_empty())
    review_by(now + management_gate::memory);
}

void remote_feed::review_by(rt::clock::time_point when) {
  if (timer_.is_running() && review_at_ <= when)
    return;
  review_at_ = when;
  timer_.start(when - node_.home->now());
}

} // namespace rdsd
