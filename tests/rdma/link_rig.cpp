#include "tests/rdma/link_rig.hpp"

#include "actors/rdma/rdma_driver.hpp"
#include "tests/rdma/fake_device.hpp"
#include "tests/rdma/recorder.hpp"
#include "transport/protocol/wire/frame_writer.hpp"

#include <poll.h>

using rdsd::rdma::test::staged;

extern "C" {
decltype(rdma_create_qp) __real_rdma_create_qp;
decltype(ibv_get_async_event) __real_ibv_get_async_event;
decltype(ibv_ack_async_event) __real_ibv_ack_async_event;
decltype(rdma_get_cm_event) __real_rdma_get_cm_event;

static bool last_event_was_staged = false;

int __wrap_rdma_create_qp(rdma_cm_id* id, ibv_pd* domain, ibv_qp_init_attr* attributes) {
  if (staged.queue_pairs_refused > 0) {
    --staged.queue_pairs_refused;
    errno = ENOMEM;
    return -1;
  }
  const int code = __real_rdma_create_qp(id, domain, attributes);
  staged.newest = id->qp;
  return code;
}

int __wrap_ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  last_event_was_staged = staged.device_event.has_value();
  if (!last_event_was_staged)
    return __real_ibv_get_async_event(context, event);
  *event = *std::exchange(staged.device_event, std::nullopt);
  return 0;
}

void __wrap_ibv_ack_async_event(ibv_async_event* event) {
  if (!last_event_was_staged)
    __real_ibv_ack_async_event(event);
}

int __wrap_rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event) {
  const int code = __real_rdma_get_cm_event(channel, event);
  if (code == 0 && (*event)->event == RDMA_CM_EVENT_DISCONNECTED &&
      staged.in_place_of_disconnection)
    (*event)->event = *std::exchange(staged.in_place_of_disconnection, std::nullopt);
  if (code == 0 && (*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST && staged.in_place_of_request) {
    auto* requested = std::exchange((*event)->id, (*event)->listen_id);
    (*event)->event = *std::exchange(staged.in_place_of_request, std::nullopt);
    rdma_destroy_id(requested);
  }
  return code;
}
}

namespace rdsd::rdma::test {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 60s;
constexpr connection_tag tag{1};
constexpr flow_name flow{socket_id{1}, 4000, 4001};

template <class T>
T must(result<T>&& outcome) {
  if (!outcome)
    throw std::runtime_error{outcome.error().text};
  if constexpr (!std::is_void_v<T>)
    return std::move(*outcome);
}

} // namespace

void seen_link::take(frames_received& message) {
  for (const auto& each : message.frames) {
    if (const auto* numbers = std::get_if<segment>(&each)) {
      const auto payload = numbers->records.subspan(length_prefix_bytes);
      datagrams.emplace_back(reinterpret_cast<const char*>(payload.data()), payload.size());
    }
  }
}

void seen_link::take(link_news& message) const {
  for (const auto& each : message.openings)
    rt::tell(info.handle, link_attach{each, connection, info.id});
}

void seen_link::send(const std::string& payload) {
  const auto owner = std::make_shared<text_lender>(payload);
  const auto bytes = owner->bytes();
  const auto number = next_number++;
  std::uint32_t offset = 0;
  do {
    frame_writer writer{tag, 2 * frame_writer::borrow_from_bytes};
    if (bytes.size() > fragment_bytes) {
      offset = writer.write_fragment(number, flow, bytes, offset, owner, false);
    } else {
      const queued_datagram one{bytes};
      writer.write_datagrams(number, flow, {&one, 1}, owner, false);
    }
    rt::tell(info.handle, transmit{info.id, std::move(writer).finish_data()});
  } while (offset != 0 && offset < bytes.size());
}

test_node::test_node(rt::loop& loop, ip_address own, std::size_t memory_bytes, bool shares_receives)
    : home(loop), address(own) {
  context.settings.rdma_memory_bytes = memory_bytes;
  context.settings.rdma_shared_receives = shares_receives;
  context.home = &home;
  context.features = 0;
  context.settings.connect_timeout = patience;
  context.node_id = context.incarnation = std::uint64_t{1} + address.bytes.back();
  driver = must(make_rdma_driver(home, context));
  context.node = spawn_recorder<node_actor>(home, *this);
}

void test_node::take(link_greeted& message) {
  auto& link = links.emplace_back(seen_link{message.link});
  const auto& handle = link.info.handle;
  const connection_key key{address, link.info.theirs.from};
  link.connection = spawn_recorder<connection_actor>(home, link);
  rt::tell(handle, link_adopt{spawn_recorder<link_group_actor>(home, link),
                              {spawn_recorder<rt::actor_of<link_closed>>(home, link), {}}});
  frame_writer writer{tag, 256};
  writer.write(sync_frame{.key = key, .epoch = 1});
  rt::tell(handle, transmit{link.info.id, std::move(writer).finish_control()});
}

link_rig::link_rig() {
  tick_.start(0ms);
  thread_ = std::thread{[this] { home.run(); }};
  test_turn_.acquire();
}

link_rig::~link_rig() {
  home.stop();
  loop_turn_.release();
  thread_.join();
  actors.end_actors();
}

void link_rig::check_on_loop() {
  if (!may_pause_ || may_pause_()) {
    test_turn_.release();
    loop_turn_.acquire();
  }
  tick_.start(1ms);
}

test_node& link_rig::add_node(ip_address address, std::size_t memory_bytes) {
  auto& added = nodes_.emplace_back(home, address, memory_bytes, shares_receives);
  must(added.driver->listen(address));
  return added;
}

failure link_rig::dial(test_node& dialer, const ip_address& to) {
  dialer.dial_result.reset();
  dialer.driver->dial({dialer.context.next_link_id(),
                       dialer.context.greeting(dialer.address, to),
                       {spawn_recorder<rt::actor_of<dial_ended>>(home, dialer), {}}});
  run_until([&] { return dialer.dial_result.has_value(); });
  return *dialer.dial_result;
}

std::pair<seen_link&, seen_link&> link_rig::connect(test_node& dialer, test_node& listener) {
  if (const auto outcome = dial(dialer, listener.address); outcome.code != 0)
    throw std::runtime_error{outcome.text};
  return {dialer.links.back(), listener.links.back()};
}

void link_rig::run_until(const std::function<bool()>& condition) {
  const auto deadline = rt::clock::now() + patience;
  bool met = false;
  may_pause_ = [&] { return (met = condition()) || rt::clock::now() > deadline; };
  loop_turn_.release();
  test_turn_.acquire();
  if (!met)
    throw std::runtime_error{"timed out"};
}

void link_rig::poll_until(const std::function<bool()>& condition) {
  for (const auto deadline = rt::clock::now() + patience; !condition();) {
    if (rt::clock::now() > deadline)
      throw std::runtime_error{"timed out"};
    home.advance_to(home.now());
    while (actors.ready_count() > 0)
      actors.step(0);
  }
}

raw_peer::raw_peer(link_rig& rig, const ip_address& from, const ip_address& to,
                   byte_view private_data)
    : rig_(rig), greeting_{.node_id = 99, .incarnation = 99, .from = from, .to = to},
      id_(must(cm_id::dial(from, {to, native_rdma_port}, patience))) {
  next_event();
  must(id_->resolve_route(patience));
  next_event();
  const auto on = must(device::open(id_->get()->verbs, make_budget()));
  queue_ = must(queue_pair::create(id_, on));
  ring_ = must(receive_pool::create(queue_, on.pool, 8 + 1, max_credits));
  must(ring_->refill());
  must(id_->connect(private_data));
  wait_for_event();
}

void raw_peer::wait_for_event() {
  pollfd readable{id_->descriptor(), POLLIN, 0};
  const auto has_event = [&] { return ::poll(&readable, 1, 0) == 1; };
  if (!has_event())
    rig_.run_until(has_event);
}

cm_event raw_peer::next_event() {
  wait_for_event();
  return must(id_->next_event()).value();
}

void raw_peer::send_fragment(byte_view bytes) {
  const send_request request{
      .list = {{{bytes}}}, .piece_count = 1, .is_inline = true, .signalled = true};
  must(queue_->post(std::span{&request, 1}));
}

void raw_peer::send_packet(byte_view bytes) {
  std::vector<std::byte> fragment(fragment_header_bytes);
  encode({strand::control, 0, packets_sent_++, static_cast<std::uint32_t>(bytes.size())}, fragment);
  fragment.insert(fragment.end(), bytes.begin(), bytes.end());
  send_fragment(fragment);
}

void raw_peer::send_hello() {
  send_packet(encode(greeting_));
}

bool raw_peer::send_hello_and_wait() {
  send_hello();
  std::vector<completion> done;
  for (const auto deadline = rt::clock::now() + patience; done.empty();) {
    must(queue_->completions()->poll(done));
    if (rt::clock::now() > deadline)
      throw std::runtime_error{"timed out"};
  }
  return done.front().what != completion::kind::failed;
}

} // namespace rdsd::rdma::test
