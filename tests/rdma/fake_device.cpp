#include "tests/rdma/fake_device.hpp"

#include <gtest/gtest.h>

namespace rdsd::rdma::test {

namespace {

std::vector<std::byte> read(const send_request& send) {
  std::vector<std::byte> bytes;
  for (const auto& each : send.pieces())
    bytes.insert(bytes.end(), each.bytes.begin(), each.bytes.end());
  return bytes;
}

} // namespace

std::shared_ptr<memory_budget> make_budget(std::size_t cap_bytes) {
  return std::make_shared<memory_budget>(cap_bytes,
                                         [](std::size_t) { return failure{ENOMEM, "at the cap"}; });
}

std::shared_ptr<channel_windows> make_windows(std::shared_ptr<memory_budget> budget) {
  return std::make_shared<channel_windows>(std::move(budget), [key = 1U](byte_view bytes) mutable {
    return result<window>{{bytes, ++key}};
  });
}

std::shared_ptr<buffer_pool> make_pool(std::size_t cap_bytes) {
  return std::make_shared<buffer_pool>(make_budget(cap_bytes), [](std::size_t size) {
    auto memory = std::make_shared<block>(size);
    return result<region>{{memory->bytes(), 1, memory}};
  });
}

std::unique_ptr<buffer_account> open_account(const std::shared_ptr<buffer_pool>& pool,
                                             allowance size) {
  return std::move(*buffer_account::open(pool, size));
}

std::string pattern(std::size_t size, std::uint32_t seed) {
  std::string bytes(size, '\0');
  for (auto& each : bytes)
    each = static_cast<char>((seed = seed * 1664525 + 1013904223) >> 24);
  return bytes;
}

packet control_packet(std::string_view bytes) {
  return packet::of_control(std::as_bytes(std::span{bytes}));
}

packet data_packet(std::string_view bytes) {
  auto made = control_packet(bytes);
  const auto whole = made.parts.front();
  made.control = false;
  made.parts = {whole.first(whole.size() / 3), {}, whole.subspan(whole.size() / 3)};
  return made;
}

std::weak_ptr<void> track(packet& content) {
  return content.receipt = std::make_shared<int>();
}

posted_receives fake_receives::post(std::span<const receive_request> chain) {
  EXPECT_FALSE(stopped_);
  EXPECT_LE(chain.size(), max_receive_chain);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (posted.size() >= capacity)
      return {i, failure{ENOMEM, "refused"}};
    EXPECT_EQ(std::ranges::count(posted, chain[i].id, &receive_request::id), 0)
        << "a buffer was posted twice";
    posted.push_back(chain[i]);
  }
  return {chain.size()};
}

bool fake_receives::stop() {
  stopped_ = true;
  return releases_on_stop;
}

receive_request fake_receives::take() {
  if (posted.empty())
    throw std::runtime_error{"receiver not ready"};
  const auto next = posted.front();
  posted.pop_front();
  if (posted.size() < limit) {
    limit = 0;
    ++limit_events;
  }
  return next;
}

result<> fake_queue::post(std::span<const send_request> chain) {
  EXPECT_FALSE(halted_);
  if (refuses_posts)
    return failure{EIO, "refused"};
  chains.emplace_back(chain.begin(), chain.end());
  for (const auto& each : chain) {
    EXPECT_LE(each.piece_count, piece_limit);
    const auto has_same_buffer = [&](const queued_send& other) {
      return other.request.list[0].bytes.data() == each.list[0].bytes.data();
    };
    EXPECT_TRUE(each.is_inline || std::ranges::none_of(sends_, has_same_buffer))
        << "a buffer was posted twice";
    sends_.push_back({each, each.is_inline ? read(each) : std::vector<std::byte>{}});
    EXPECT_LE(sends_.back().inline_copy.size(), inline_limit);
  }
  EXPECT_LE(sends_.size(), send_queue_depth);
  return {};
}

work_queue::halting fake_queue::halt() {
  halted_ = true;
  if (!is_shared_)
    std::ignore = stop();
  return refuses_posts ? halting::without_marker : halting::with_marker;
}

bool fake_queue::stop() {
  halted_ = true;
  if (!std::exchange(stopped_, true) && before_stop)
    before_stop();
  if (!is_shared_) {
    receives_->releases_on_stop = releases_on_stop;
    std::ignore = receives_->stop();
  }
  return releases_on_stop;
}

result<> fake_queue::poll(std::vector<completion>& out) {
  for (const auto& next : std::exchange(completions_, {})) {
    if (next.what == completion::kind::sent)
      transmitted_ -= std::erase_if(sends_, [&](auto& each) { return each.request.id <= next.id; });
    out.push_back(next);
  }
  return {};
}

std::vector<std::byte> fake_queue::transmit() {
  const auto& [request, inline_copy] = sends_.at(transmitted_++);
  if (request.signalled)
    completions_.push_back({completion::kind::sent, request.id});
  return request.is_inline ? inline_copy : read(request);
}

void fake_queue::receive(byte_view fragment) {
  const auto request = receives_->take();
  ASSERT_LE(fragment.size(), request.bytes.size());
  std::ranges::copy(fragment, request.bytes.begin());
  completions_.push_back(
      {completion::kind::received, request.id, static_cast<std::uint32_t>(fragment.size())});
}

void fake_queue::flush_receive() {
  if (const auto taken = std::exchange(half_filled_, std::nullopt))
    completions_.push_back({completion::kind::failed, taken->id});
}

receiving_side::receiving_side(std::shared_ptr<buffer_pool> buffers, std::size_t spare, bool shared)
    : memory(std::move(buffers)), is_shared(shared),
      pool(*receive_pool::create(queue, memory, spare, SIZE_MAX)) {}

bool receiving_side::refill() {
  if (!std::exchange(is_refill_wanted, false))
    return false;
  EXPECT_TRUE(pool->refill());
  return true;
}

void receiving_side::audit(std::size_t taken) const {
  EXPECT_EQ(pool->posted(), queue->posted.size() + taken);
  EXPECT_EQ(pool->free() + pool->posted() + pool->held() + pool->missing(), pool->size());
  EXPECT_LE(pool->promised(), pool->posted() + pool->held());
}

link_end::link_end(std::shared_ptr<receiving_side> receiving) : side(std::move(receiving)) {
  auto taken = receive_seat::take(side->pool, [this] { is_woken = true; });
  auto& seat = **taken;
  queues =
      std::make_unique<link_queues>(queue, queue, std::move(*taken),
                                    send_memory{open_account(side->memory, send_buffers), windows});
  EXPECT_TRUE(side->pool->refill());
  offer = queues->make_offer().value();
  if (side->is_generous && seat.on_fragment({.backlog = max_credits}))
    offer.credits =
        static_cast<std::uint16_t>(offer.credits + queues->make_offer().value().credits);
}

void link_end::send(packet content) {
  pipe->sender().enqueue(std::move(content));
  move_on();
}

bool link_end::transmit_to(link_end& other) {
  if (!queue->has_unsent())
    return false;
  ++fragments_sent;
  other.queue->receive(queue->transmit());
  return true;
}

bool link_end::complete() {
  EXPECT_TRUE(queues->poll(mail));
  if (mail.empty() || error)
    return false;
  const auto done = mail.front();
  mail.erase(mail.begin());
  if (done.what == completion::kind::sent) {
    pipe->sender().on_sent(done.id);
  } else {
    const auto assembled = pipe->on_received(done.received_bytes);
    if (!assembled)
      error = assembled.error();
    else if (const auto& whole = *assembled)
      received.emplace_back(reinterpret_cast<const char*>(whole->bytes.data()),
                            whole->bytes.size());
  }
  move_on();
  return true;
}

bool link_end::wake_up() {
  if (!std::exchange(is_woken, false))
    return false;
  move_on();
  return true;
}

void link_end::move_on() {
  if (const auto posted = pipe->post(now); !posted)
    error = posted.error();
  else
    zero_copy_bytes += posted->zero_copy_bytes;
  if (side->pool->take_refill_request())
    side->is_refill_wanted = true;
}

std::shared_ptr<receiving_side> make_ring(std::shared_ptr<buffer_pool> buffers, std::size_t spare) {
  return std::make_shared<receiving_side>(std::move(buffers), spare, false);
}

std::shared_ptr<receiving_side> make_generous_ring() {
  auto made = make_ring(make_pool(), 2 * max_credits);
  made->is_generous = true;
  return made;
}

link_pair::link_pair(std::shared_ptr<receiving_side> at_a, std::shared_ptr<receiving_side> at_b)
    : a(std::move(at_a)), b(std::move(at_b)) {
  a.connect(b.offer);
  b.connect(a.offer);
}

bool link_pair::step(std::size_t kind) {
  auto& self = kind % 2 == 0 ? a : b;
  switch (kind / 2) {
  case 0:
    return self.transmit_to(&self == &a ? b : a);
  case 1:
    return self.complete();
  case 2:
    return self.side->refill();
  default:
    return self.wake_up();
  }
}

bool link_pair::step_all() {
  bool moved = false;
  for (std::size_t kind = 0; kind < step_kinds; ++kind)
    moved = step(kind) || moved;
  return moved;
}

void link_pair::run_until_idle() {
  for (int round = 0; round < 100'000; ++round)
    if (!step_all())
      return;
  ADD_FAILURE() << "the link never fell silent";
}

} // namespace rdsd::rdma::test
