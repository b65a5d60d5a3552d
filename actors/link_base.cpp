#include "actors/link_base.hpp"

#include "actors/runtime/log.hpp"

namespace rdsd {

link_base::link_base(rt::self<link_actor> self, node_context& node, transport_kind transport,
                     std::optional<dial_plan> plan)
    : self_(self), node_(node), info_{.id = plan ? plan->id : node.next_link_id(),
                                      .transport = transport,
                                      .dialed = plan.has_value()},
      handshake_timer_(self.home(), self.reminder<handshake_overdue>()) {
  handshake_timer_.start(node.settings.connect_timeout);
  if (plan) {
    info_.dialers = plan->greeting;
    dial_ended_ = std::move(plan->ended);
    return;
  }
  stranger_ = true;
  if (++node.strangers > max_strangers)
    self.tell(link_close{{EMFILE, "too many links are waiting to say hello"}});
}

link_base::~link_base() {
  stop_being_stranger();
}

void link_base::on(transmit& message) {
  if (!failed_)
    send(std::move(message.content));
}

void link_base::on(return_borrowed& /*message*/) {
  if (!failed_)
    copy_queued_packets();
}

void link_base::on(link_attach& message) {
  if (failed_)
    return;
  attached_[message.key] = message.connection;
  for (auto& [tag, each] : routes_) {
    if (each.key == message.key) {
      each.connection = message.connection;
      hand_over(each);
    }
  }
}

void link_base::on(link_adopt& message) {
  if (failed_)
    return;
  closed_ = std::move(message.closed);
  handshake_timer_.cancel();
  stop_being_stranger();
  dial_ended_->cause = {};
  dial_ended_.send();
  if (!info_.dialed)
    send(packet::of_control(encode(node_.greeting(info_.theirs.to, info_.theirs.from))));
}

void link_base::on(link_close& message) {
  fail(std::move(message.cause));
}

void link_base::on(handshake_overdue& /*message*/) {
  if (!closed_)
    fail({ETIMEDOUT, fmt::format("no hello within {} ms", node_.settings.connect_timeout.count())});
}

void link_base::connected(const endpoint& local, const endpoint& remote) {
  info_.local = local;
  info_.remote = remote;
  if (info_.dialed && !failed_)
    send(packet::of_control(encode(info_.dialers)));
}

std::size_t link_base::received(const block& owner, byte_view input) {
  const std::size_t greeting_bytes = greeted_ || failed_ ? 0 : take_hello(input);
  if (!greeted_ || failed_)
    return 0;
  const auto used = reader_.read(owner, input.subspan(greeting_bytes), arrived_);
  result<> verdict = used ? result<>{} : used.error();
  for (auto& each : arrived_) {
    if (auto sorted = sort(each); !sorted) {
      verdict = std::move(sorted);
      break;
    }
  }
  arrived_.clear();
  for (auto* each : touched_)
    hand_over(*each);
  touched_.clear();
  if (verdict)
    return greeting_bytes + *used;
  fail(verdict.error());
  return 0;
}

void link_base::fail(failure cause) {
  if (std::exchange(failed_, true))
    return;
  if (cause.code == EPROTO)
    node_.counters.add(counter::malformed_frames);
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

std::size_t link_base::take_hello(byte_view input) {
  const auto parsed = parse_hello(input);
  if (!parsed) {
    fail(parsed.error());
    return 0;
  }
  const auto& complete = *parsed;
  if (!complete)
    return 0;
  auto& theirs = info_.theirs = complete->greeting;
  theirs.from = theirs.from.with_scope(info_.remote.address.scope);
  theirs.to = theirs.to.with_scope(info_.remote.address.scope);
  if (!info_.dialed)
    info_.dialers = theirs;
  else if (theirs.from != info_.dialers.to)
    fail({EPROTO, "it answered as " + to_string(theirs.from)});
  if (failed_)
    return 0;
  greeted_ = true;
  link_greeted news{info_};
  news.link.handle = self_.handle();
  rt::tell(node_.node, std::move(news));
  return complete->size;
}

result<> link_base::sort(tagged_frame& arrived) {
  if (auto* sync = std::get_if<sync_frame>(&arrived.content))
    if (auto opened = open_route(arrived.tag, *sync); !opened)
      return opened;
  const auto found = routes_.find(arrived.tag);
  if (found == routes_.end() || (!found->second.connection && !found->second.frames.empty()))
    return failure{EPROTO, "frame for a connection that is not open"};
  auto& target = found->second;
  if (target.frames.empty())
    touched_.push_back(&target);
  target.frames.push_back(std::move(arrived.content));
  return {};
}

result<> link_base::open_route(connection_tag tag, sync_frame& sync) {
  if (stranger_)
    return failure{EPROTO, "sync frame before our hello"};
  auto& key = sync.key;
  key.local = key.local.with_scope(info_.remote.address.scope);
  key.remote = key.remote.with_scope(info_.remote.address.scope);
  const auto [entry, is_new] = routes_.try_emplace(tag, route{.key = key});
  if (!is_new)
    return failure{EPROTO, "second sync frame for one connection tag"};
  if (const auto known = attached_.find(key); known != attached_.end())
    entry->second.connection = known->second;
  else
    rt::tell(node_.node, connection_wanted{key, self_.handle(), info_.theirs.incarnation});
  return {};
}

void link_base::hand_over(route& target) {
  if (target.connection && !target.frames.empty())
    rt::tell(target.connection, frames_received{info_.id, std::exchange(target.frames, {})});
}

void link_base::stop_being_stranger() {
  if (std::exchange(stranger_, false))
    --node_.strangers;
}

} // namespace rdsd
