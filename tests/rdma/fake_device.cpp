#include "tests/rdma/fake_device.hpp"

#include <gtest/gtest.h>

namespace rdsd::rdma::test {

std::shared_ptr<buffer_pool> make_pool(std::size_t cap_bytes) {
  auto budget = std::make_shared<memory_budget>(
      memory_budget{cap_bytes, 0, [](std::size_t) { return failure{ENOMEM, "at the cap"}; }});
  return std::make_shared<buffer_pool>(std::move(budget), [](std::size_t size) {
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

result<> fake_queue::post(std::span<const send_request> chain) {
  EXPECT_FALSE(stopped_);
  if (refuses_posts)
    return failure{EIO, "refused"};
  chains.emplace_back(chain.begin(), chain.end());
  for (const auto& each : chain) {
    if (each.is_inline) {
      EXPECT_LE(each.bytes.size(), inline_limit);
      sends_.push_back({each, {each.bytes.begin(), each.bytes.end()}});
    } else {
      expect_unposted(each.bytes.data());
      sends_.push_back({each});
    }
  }
  EXPECT_LE(sends_.size(), send_queue_depth);
  return {};
}

result<> fake_queue::post(std::span<const receive_request> chain) {
  EXPECT_FALSE(stopped_);
  if (refuses_posts)
    return failure{EIO, "refused"};
  for (const auto& each : chain) {
    expect_unposted(each.bytes.data());
    receives_.push_back(each);
  }
  EXPECT_LE(receives_.size(), receive_buffers.most);
  return {};
}

bool fake_queue::stop() {
  if (!std::exchange(stopped_, true) && before_stop)
    before_stop();
  return releases_on_stop;
}

std::vector<std::byte> fake_queue::transmit() {
  const auto& [request, inline_copy] = sends_.at(transmitted_++);
  if (request.signalled)
    completions_.push_back({completion::kind::sent, request.id});
  return request.is_inline ? inline_copy : std::vector(request.bytes.begin(), request.bytes.end());
}

void fake_queue::receive(byte_view fragment) {
  ASSERT_FALSE(receives_.empty()) << "receiver not ready";
  const auto request = receives_.front();
  receives_.pop_front();
  ASSERT_LE(fragment.size(), request.bytes.size());
  std::ranges::copy(fragment, request.bytes.begin());
  completions_.push_back(
      {completion::kind::received, request.id, static_cast<std::uint32_t>(fragment.size())});
}

std::optional<completion> fake_queue::next_completion() {
  if (completions_.empty())
    return std::nullopt;
  const auto next = completions_.front();
  completions_.pop_front();
  if (next.what == completion::kind::sent)
    transmitted_ -= std::erase_if(sends_, [&](auto& each) { return each.request.id <= next.id; });
  return next;
}

void fake_queue::expect_unposted(const std::byte* start) const {
  EXPECT_TRUE(
      std::ranges::none_of(receives_, [&](auto& each) { return each.bytes.data() == start; }) &&
      std::ranges::none_of(sends_, [&](auto& each) { return each.request.bytes.data() == start; }))
      << "a buffer was posted twice";
}

link_end::link_end(std::shared_ptr<buffer_pool> buffers, allowance ring_size)
    : pool(std::move(buffers)), ring(std::in_place, queue, open_account(pool, ring_size)),
      offer{static_cast<std::uint16_t>(*ring->refill(0)), buffer_bytes} {}

void link_end::connect(terms theirs) {
  pipe.emplace(queue, std::move(*send_accounts::open(pool)), offer, theirs);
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
  const auto done = queue->next_completion();
  if (!done || error)
    return false;
  if (done->what == completion::kind::sent) {
    pipe->sender().on_sent(done->id);
  } else {
    const auto buffer = pool->bytes(static_cast<buffer_id>(done->id));
    const auto assembled = pipe->on_received(buffer.first(done->received_bytes));
    if (!assembled)
      error = assembled.error();
    else if (const auto& whole = *assembled)
      received.emplace_back(reinterpret_cast<const char*>(whole->bytes.data()),
                            whole->bytes.size());
  }
  move_on();
  return true;
}

bool link_end::refill() {
  if (!refill_request)
    return false;
  refill_answer = *ring->refill(*std::exchange(refill_request, {}));
  return true;
}

bool link_end::take_refill_answer() {
  if (!refill_answer)
    return false;
  pipe->on_refilled(*std::exchange(refill_answer, {}));
  move_on();
  return true;
}

void link_end::move_on() {
  if (const auto used = pipe->take_refill_request(); used != 0) {
    EXPECT_FALSE(refill_request || refill_answer) << "two refills at once";
    refill_request = used;
  }
  if (const auto posted = pipe->post(now); !posted)
    error = posted.error();
}

link_pair::link_pair(const std::shared_ptr<buffer_pool>& pool, allowance ring_size)
    : a(pool, ring_size), b(pool, ring_size) {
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
    return self.refill();
  default:
    return self.take_refill_answer();
  }
}

void link_pair::run_until_idle() {
  for (int round = 0; round < 100'000; ++round) {
    bool moved = false;
    for (std::size_t kind = 0; kind < step_kinds; ++kind)
      moved = step(kind) || moved;
    if (!moved)
      return;
  }
  ADD_FAILURE() << "the link never fell silent";
}

} // namespace rdsd::rdma::test
