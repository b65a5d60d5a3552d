#pragma once

#include "api/channel/client/receive_queue.hpp"
#include "api/channel/client/send_queue.hpp"
#include "api/channel/node/arrival_signal.hpp"
#include "api/channel/node/receive_writer.hpp"
#include "api/channel/node/send_reader.hpp"
#include "api/channel/token_gate.hpp"
#include "tests/support.hpp"

#include <sys/ioctl.h>

namespace rdsd::test {

/// Both ends of a real channel, with real socket pairs for its tokens, and no actors.
struct channel_rig final : channel::node_line {
  channel_rig() {
    channel::prepare_locks(state);
    for (auto& [ours, theirs] : pairs) {
      std::array<int, 2> ends{};
      socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
      ours.reset(ends[0]);
      theirs.reset(ends[1]);
    }
  }

  bool ring() override { return ++rings > 0; }
  void add_ballast() override { ++ballasts; }
  std::uint32_t take_tokens(channel::token_kind kind, std::uint32_t count) override {
    std::string tokens(count, '\0');
    return static_cast<std::uint32_t>(
        std::max<ssize_t>(0, recv(fd(kind), tokens.data(), count, MSG_DONTWAIT)));
  }
  std::uint32_t count_tokens(channel::token_kind kind) override {
    int count = 0;
    ioctl(fd(kind), FIONREAD, &count);
    return static_cast<std::uint32_t>(count);
  }
  int fd(channel::token_kind kind) const {
    return pairs.at(static_cast<std::size_t>(kind)).second.get();
  }

  channel::admission send(const endpoint& to, std::string_view payload, std::uint64_t cookie = 0) {
    const iovec whole{const_cast<char*>(payload.data()), payload.size()};
    const channel::contents datagram{
        {&whole, 1}, static_cast<std::uint32_t>(payload.size()), cookie};
    bool sent = false;
    channel::send_queue::burst::run(sending, [&](auto& open) {
      sent = open.try_add(channel::shared_endpoint::pack(to), datagram);
    });
    return sent ? channel::admission::accepted : sending.try_send(to, datagram, true);
  }

  std::optional<std::string> receive() {
    std::optional<std::string> payload;
    receiving.try_receive(1, [&payload](const channel::arrival& next) {
      payload = text_of(next.payload);
      return true;
    });
    return payload;
  }

  /// As the node: shows `take` each datagram that has been sent, and gives it the outcome returned.
  template <class Take>
  void serve(Take take, bool thorough = false) {
    std::vector<channel::flow_change> changes;
    ASSERT_TRUE(succeeds(reader.collect(thorough, changes)));
    for (const auto& change : changes) {
      for (const auto& flow = reader.flow(change.slot); flow.outstanding() != 0;) {
        channel::checked_record record;
        if (!record.read(memory->send_area(), flow.start.offset))
          throw std::runtime_error{"a sent record is corrupt"};
        const outcome ending =
            take(flow.destination,
                 text_of({memory->send_area().at(record.payload_offset()), record.header.length}));
        ASSERT_TRUE(succeeds(ending == outcome::acknowledged
                                 ? reader.acknowledge(change.slot, 1, record.header.length,
                                                      {flow.start.index + 1, record.end()})
                                 : reader.conclude(change.slot, 1, ending)));
      }
    }
    if (reader.announce().event)
      channel::raise_token(state.send.event_token,
                           [this] { ::send(pairs[1].first.get(), "", 1, 0); });
  }

  void settle_all(outcome ending = outcome::acknowledged) {
    serve([ending](auto&&... /*any*/) { return ending; }, true);
  }

  /// As the node. Returns whether there was room.
  bool deliver(std::string_view payload) {
    EXPECT_TRUE(succeeds(writer.refresh()));
    const bool taken = writer.append(bytes_of(payload));
    if (writer.publish())
      std::ignore = signal.announce();
    return taken;
  }

  std::shared_ptr<channel::mapping> memory = channel::mapping::create()->first;
  channel::header& state = memory->state();
  std::array<std::pair<unique_fd, unique_fd>, 2> pairs;
  std::atomic<int> rings{0};
  std::atomic<int> ballasts{0};
  channel::send_queue sending{*memory, *this};
  channel::receive_queue receiving{*memory, *this};
  channel::send_reader reader{*memory};
  channel::receive_writer writer{*memory};
  channel::arrival_signal signal{state.receive, [this] { ::send(pairs[0].first.get(), "", 1, 0); }};
};

/// One of many destinations.
inline endpoint destination(std::uint32_t number) {
  return {ip_address::from(in_addr{htonl(0x0a000001 + number / 100)}),
          static_cast<std::uint16_t>(2 + number % 100)};
}

} // namespace rdsd::test
