#include "actors/link/link_base.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"
#include "transport/security/tls_session.hpp"

namespace rdsd {

link_base::link_base(rt::self<link_actor> self, node_context& node, transport_kind transport,
                     std::optional<dial_plan> plan)
    : self_(self), node_(node), info_{.id = plan ? plan->id : node.next_link_id(),
                                      .transport = transport,
                                      .dialed = plan.has_value()},
      stranger_(node, !plan), handshake_timer_(self.home(), self.reminder<handshake_overdue>()),
      timeout_(plan && plan->timeout.count() != 0 ? plan->timeout : node.settings.connect_timeout) {
  handshake_timer_.start(timeout_);
  if (node.settings.keys)
    info_.preferred_key = node.settings.keys->ids().front();
  if (plan) {
    expected_incarnation_ = plan->peer_incarnation;
    info_.dialers = plan->greeting;
    dial_ended_ = std::move(plan->ended);
  }
  opening_ = std::make_unique<link_opening>(
      link_opening::terms{node.settings.keys, node.settings.admission.needs_key, transport},
      plan ? std::optional{plan->greeting} : std::nullopt);
}

void link_base::on(transmit& message) {
  pulse_.sent(self_.now());
  if (!failed_)
    send(std::move(message.content));
}

void link_base::on(return_borrowed& /*message*/) {
  if (!failed_)
    copy_queued_packets();
}

void link_base::on(turn_wish& message) {
  if (!turns_)
    turns_ = std::make_unique<link_turns>(
        self_, node_, (info_.theirs.features & node_.features & feature_classes) != 0);
  turns_->on(message);
  give_turn();
}

void link_base::on(turn_over& message) {
  turns_->on(message);
  give_turn();
}

void link_base::give_turn() {
  if (failed_)
    return;
  if (turns_->is_obsolete()) {
    turns_.reset();
    end_turns();
  } else if (turns_->is_wanted() && has_room_for_turn(turns_->turn_bytes())) {
    turns_->give();
  }
}

void link_base::on(link_attach& message) {
  if (!failed_)
    routes_.attach(message);
}

void link_base::on(link_check& message) {
  if (pulse_.was_heard_within(message.quiet, self_.now()))
    return rt::tell(group_, link_heard{info_.id});
  node_.counters.add(counter::probes_sent);
  say(pulse_.probe(self_.now()));
}

void link_base::on(link_adopt& message) {
  if (failed_)
    return;
  closed_ = std::move(message.closed);
  group_ = std::move(message.group);
  pass_on_news();
  handshake_timer_.cancel();
  stranger_.end();
  dial_ended_->cause = {};
  dial_ended_.send();
  const auto opening = std::move(opening_);
  if (info_.dialed)
    return;
  if (info_.dialers.dscp != 0)
    mark_packets(info_.dialers.dscp);
  if (const auto answer = opening->answer(node_.greeting(info_.theirs.to, info_.theirs.from)))
    send_frames(*answer);
  else
    fail(answer.error());
}

void link_base::on(link_close& message) {
  fail(std::move(message.cause));
}

void link_base::on(handshake_overdue& /*message*/) {
  if (!closed_)
    fail({ETIMEDOUT, fmt::format("no hello within {} ms", timeout_.count())});
}

result<> link_base::connected(const endpoint& local, const endpoint& remote) {
  info_.local = local;
  info_.remote = remote;
  send_frames(opening_->take_output());
  return stranger_.arrive_from(remote.address);
}

std::size_t link_base::received(const block& owner, byte_view input) {
  const std::size_t greeting_bytes = greeted_ || failed_ ? 0 : take_opening(input);
  if (!greeted_ || failed_ || (opening_ && opening_->has_cipher()))
    return greeting_bytes;
  const auto used = take_frames(owner, input.subspan(greeting_bytes));
  routes_.hand_over();
  pass_on_news();
  if (!used) {
    fail(used.error());
    return 0;
  }
  if (greeting_bytes + *used < input.size())
    received_part();
  else if (reader_.has_partial_datagram())
    offer_sign_of_life();
  return greeting_bytes + *used;
}

void link_base::received_part() {
  note_heard();
  offer_sign_of_life();
}

void link_base::offer_sign_of_life() {
  if (has_groups() && group_ && pulse_.owes_sign_of_life(self_.now()))
    say(echo_frame{});
}

std::unique_ptr<tls_session> link_base::take_cipher() {
  return greeted_ && opening_ ? opening_->take_cipher() : nullptr;
}

void link_base::fail(failure cause) {
  if (std::exchange(failed_, true))
    return;
  cause = refusal_.value_or(std::move(cause));
  if (cause.code == EPROTO) {
    node_.counters.add(counter::malformed_frames);
    raise_peer_event(node_, node_event_kind::protocol_violation, info_.remote.address, cause.text);
  }
  if (stranger_) { // No group will speak of it.
    node_.counters.add(counter::links_rejected);
    log::write(cause.code == EALREADY ? log::level::debug : log::level::info,
               fmt::format("{} link from {} rejected: {}", to_string(info_.transport),
                           to_string(info_.remote), cause.text));
  }
  handshake_timer_.cancel();
  shut_down();
  dial_ended_->cause = cause;
  dial_ended_.send();
  closed_->cause = std::move(cause);
  closed_.send();
}

rt::envelope<dial_ended> link_base::give_way() {
  failed_ = true;
  handshake_timer_.cancel();
  shut_down();
  return std::move(dial_ended_);
}

std::size_t link_base::take_opening(byte_view input) {
  const auto used = refusal_ ? *refusal_ : opening_->take(input);
  const auto reply = opening_->take_output();
  send_frames(reply);
  if (used) {
    if (const auto& said = opening_->theirs())
      take_hello(*said);
    return *used;
  }
  if (!refusal_ && (used.error().code == EACCES || used.error().code == EBADMSG)) {
    node_.counters.add(counter::authentication_failures);
    raise_peer_event(node_, node_event_kind::key_violation, info_.remote.address,
                     used.error().text);
  }
  // Closing now could keep the reason from the dialer.
  if (stranger_ && used.error().code == EACCES && !reply.empty())
    refusal_ = used.error();
  else
    fail(used.error());
  return input.size();
}

void link_base::take_hello(const hello& said) {
  info_.key = opening_->key();
  auto& theirs = info_.theirs = said;
  theirs.from = theirs.from.with_scope(info_.remote.address.scope);
  theirs.to = theirs.to.with_scope(info_.remote.address.scope);
  if (!info_.dialed)
    info_.dialers = theirs;
  else if (theirs.from != info_.dialers.to)
    fail({EPROTO, "it answered as " + to_string(theirs.from)});
  else if (expected_incarnation_ != 0 && theirs.incarnation != expected_incarnation_)
    fail({ESTALE, "another node answers at " + to_string(theirs.from)});
  if (failed_)
    return;
  greeted_ = true;
  link_greeted news{info_};
  news.link.handle = self_.handle();
  rt::tell(node_.node, std::move(news));
}

void link_base::send_frames(byte_view frames) {
  if (!failed_ && !frames.empty())
    send(packet::of_control(frames));
}

result<std::size_t> link_base::take_frames(const block& owner, byte_view input) {
  for (auto rest = input;;) {
    const auto used = reader_.read(owner, rest, arrived_);
    if (stranger_ && !arrived_.empty())
      return failure{EPROTO, "frame before our hello"};
    const auto sorted =
        routes_.sort(arrived_, info_.remote.address.scope, has_groups(), news_.openings);
    arrived_.clear();
    if (!sorted || !used)
      return sorted ? used.error() : sorted.error();
    if (*used != 0)
      note_heard();
    rest = rest.subspan(*used);
    if (rest.empty())
      return input.size();
    auto parsed = parse_link_frame(rest);
    if (!parsed)
      return parsed.error();
    auto& complete = *parsed;
    if (!complete)
      return input.size() - rest.size();
    if (auto taken = take_link_frame(complete->content); !taken)
      return taken.error();
    rest = rest.subspan(complete->size);
  }
}

result<> link_base::take_link_frame(link_frame& content) {
  if (stranger_ || !has_groups())
    return failure{EPROTO, "link frame before both hellos have offered link groups"};
  if (self_.now() - group_frames_since_ >= std::chrono::seconds{1}) {
    group_frames_since_ = self_.now();
    group_frames_ = 0;
  }
  if (++group_frames_ > max_group_frames_per_second)
    return failure{EPROTO, "too many link frames in one second"};
  if (!std::holds_alternative<echo_frame>(content))
    note_heard();
  return std::visit([this](auto& each) { return take(each); }, content);
}

result<> link_base::take(const leave_frame& leave) {
  reader_.abandon(leave.tag);
  routes_.close(leave.tag);
  return {};
}

result<> link_base::take(const probe_frame& probe) {
  say(echo_frame{probe.serial});
  return {};
}

result<> link_base::take(const echo_frame& echo) {
  if (echo.serial == 0)
    note_heard();
  else if (const auto round_trip = pulse_.on_echo(echo, self_.now()))
    rt::tell(group_, link_heard{info_.id, round_trip});
  return {};
}

result<> link_base::take(roster_frame& roster) {
  news_.roster = std::move(roster);
  return {};
}

result<> link_base::take(const drop_frame& drop) {
  news_.drops.push_back(drop);
  return {};
}

void link_base::note_heard() {
  if (pulse_.heard(self_.now()))
    rt::tell(group_, link_heard{info_.id});
}

void link_base::say(const link_frame& content) {
  pulse_.sent(self_.now());
  send_frames(encode(content));
}

void link_base::pass_on_news() {
  // One from an address that is not allowed gets no answer. The link's others are not to blame.
  std::erase_if(news_.openings, [this](const lane_opening& each) {
    const bool is_allowed = bool{node_.admit(each.key.remote)};
    if (link_attach nowhere{each}; !is_allowed)
      routes_.attach(nowhere);
    return !is_allowed;
  });
  if (!group_ || (!news_.roster && news_.drops.empty() && news_.openings.empty()))
    return;
  news_.link = info_.id;
  rt::tell(group_, std::exchange(news_, {}));
}

} // namespace rdsd
