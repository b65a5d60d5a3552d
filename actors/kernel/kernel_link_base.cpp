#include "actors/kernel/kernel_link_base.hpp"

#include "actors/events/raise.hpp"
#include "actors/runtime/log.hpp"

namespace rdsd {

kernel_link_base::kernel_link_base(rt::self<kernel_link_actor> self, node_context& node,
                                   transport_kind transport, rt::envelope<dial_ended> dial)
    : self_(self), node_(node), mark_(node), info_{.id = dial ? dial->link : node.next_link_id(),
                                                   .transport = transport,
                                                   .dialed = static_cast<bool>(dial)},
      dial_ended_(std::move(dial)),
      handshake_timer_(self.home(), self.reminder<handshake_overdue>()),
      stranger_(node, !info_.dialed) {
  handshake_timer_.start(node.settings.connect_timeout);
}

void kernel_link_base::on(transmit& message) {
  if (!failed_)
    send(std::move(message.content));
}

void kernel_link_base::on(return_borrowed& /*message*/) {
  if (!failed_)
    copy_queued_packets();
}

void kernel_link_base::on(kernel_link_adopt& message) {
  if (failed_)
    return;
  closed_ = std::move(message.closed);
  connection_ = std::move(message.connection);
  lost_ = {connection_, {info_.id}};
  stop_being_a_stranger();
  rt::tell(connection_,
           kernel_link_ready{self_.handle(),
                             info_.id,
                             info_.transport,
                             {self_.handle(), {{ECONNABORTED, "its connection has ended"}}}});
  dial_ended_->cause = {};
  dial_ended_.send();
  hand_over();
  set_paused(false);
}

void kernel_link_base::on(link_pause& message) {
  if (!is_adopted())
    stop_being_a_stranger();
  else if (!failed_)
    set_paused(message.paused);
}

void kernel_link_base::on(link_close& message) {
  if (!failed_)
    close(std::move(message.cause));
}

void kernel_link_base::on(handshake_overdue& /*message*/) {
  if (!is_adopted())
    fail({ETIMEDOUT, fmt::format("not up within {} ms", node_.settings.connect_timeout.count())});
}

void kernel_link_base::stop_being_a_stranger() {
  handshake_timer_.cancel();
  stranger_.end();
}

result<> kernel_link_base::arrived_from(const endpoint& remote) {
  info_.remote = remote;
  auto allowed = node_.admit_kernel(remote.address);
  return allowed ? stranger_.arrive_from(remote.address) : allowed;
}

void kernel_link_base::established(const connection_key& key, const endpoint& local,
                                   const endpoint& remote) {
  info_.key = key;
  info_.local = local;
  info_.remote = remote;
  kernel_link_offered news{info_};
  news.link.handle = self_.handle();
  rt::tell(node_.node, std::move(news));
}

void kernel_link_base::received(byte_view bytes) {
  if (failed_)
    return;
  if (const auto read = reader_.read(bytes, input_); !read)
    fail(read.error());
}

void kernel_link_base::hand_over() {
  if (lost_ && !input_.is_empty())
    rt::tell(connection_, kernel_input{info_.id, info_.transport, std::exchange(input_, {})});
}

void kernel_link_base::announce_closing() {
  rt::tell(connection_, kernel_link_closing{info_.id});
}

void kernel_link_base::fail(failure cause) {
  if (std::exchange(failed_, true))
    return;
  hand_over();
  if (cause.code == EPROTO) {
    node_.counters.add(counter::malformed_frames);
    raise_peer_event(node_, node_event_kind::protocol_violation, info_.remote.address, cause.text);
  }
  if (stranger_) { // No group will speak of it.
    node_.counters.add(counter::links_rejected);
    log::info("{} link from the kernel at {} rejected: {}", to_string(info_.transport),
              to_string(info_.remote), cause.text);
  }
  handshake_timer_.cancel();
  shut_down();
  dial_ended_->cause = cause;
  dial_ended_.send();
  lost_.send();
  closed_->cause = std::move(cause);
  closed_.send();
}

} // namespace rdsd
