// A channel with something in it for each end to read.
#include "api/channel/client/receive_queue.hpp"
#include "api/channel/client/send_queue.hpp"
#include "api/channel/node/receive_writer.hpp"
#include "api/channel/node/send_reader.hpp"
#include "api/channel/notices.hpp"
#include "integration/interfaces/samples/sample.hpp"

namespace rdsd::samples {
namespace {

constexpr endpoint sent_to{there, 4001};
constexpr channel::origin received_from{some_socket, there, 4002, {5, 6}};
constexpr send_terms some_terms{send_terms::time_point{std::chrono::seconds{100}}, true};

struct no_line final : channel::node_line {
  bool ring() override { return true; }
  void add_ballast() override {}
  std::uint32_t take_tokens(channel::token_kind /*kind*/, std::uint32_t count) override {
    return count;
  }
  std::uint32_t count_tokens(channel::token_kind /*kind*/) override { return 0; }
};

/// The client sends two datagrams. The node refuses the first, tells of a peer, and delivers one.
void fill(const channel::mapping& memory) {
  no_line line;
  channel::prepare_locks(memory.state());
  channel::send_queue sending{memory, line};
  sending.enable_events();
  const auto send = [&](std::string text, std::uint64_t cookie, const send_terms& terms) {
    const iovec whole{text.data(), text.size()};
    sending.try_send(sent_to, {{&whole, 1}, static_cast<std::uint32_t>(text.size()), cookie, terms},
                     false);
  };
  send("refused", 7, {});
  send("outstanding", 8, some_terms);

  channel::send_reader reader{memory};
  std::vector<channel::flow_change> changes;
  if (!reader.collect(false, changes) ||
      !reader.conclude(changes.at(0).slot, 1, outcome::refused_no_socket))
    throw std::runtime_error{"the node cannot read a new channel"};
  reader.post(channel::notice_kind::peer_down, {there, 0});

  channel::receive_writer writer{memory};
  writer.set_origin(received_from);
  if (!writer.refresh() || !writer.append(bytes_of("unread")) || !writer.publish())
    throw std::runtime_error{"the node cannot write to a new channel"};

  // What is left in a free mutex, or in the padding of an intent that is carried out, is chance.
  std::memset(static_cast<void*>(&memory.state().send.intent), 0, sizeof(channel::resolution));
  memory.state().send.lock = {};
  memory.state().receive.lock = {};
}

bool node_finds_the_outstanding(const channel::mapping& memory) {
  channel::send_reader reader{memory};
  reader.take_over();
  std::vector<channel::flow_change> changes;
  if (!reader.collect(true, changes))
    return false;
  const auto& flow = reader.flow(changes.at(0).slot);
  const auto area = memory.send_area();
  channel::checked_record record;
  return flow.destination == sent_to && flow.outstanding() == 1 &&
         record.read(area, flow.start.offset) && record.terms(area) == some_terms &&
         text_of({area.at(record.payload_offset()), record.header.length}) == "outstanding";
}

bool client_finds_the_rest(const channel::mapping& memory) {
  no_line line;
  channel::prepare_locks(memory.state());
  int right = 0;
  channel::send_queue sending{memory, line};
  while (const auto event = sending.next_event())
    right += event->ending ? event->ending == outcome::refused_no_socket && event->cookie == 7
                           : event->news == channel::notice_kind::peer_down;
  channel::receive_queue{memory, line}.try_receive(2, [&](const channel::arrival& next) {
    right += next.from == received_from && text_of(next.payload) == "unread";
    return true;
  });
  return right == 3;
}

} // namespace

void add_channel(sample_list& all) {
  const auto [memory, file] = std::move(*channel::mapping::create());
  fill(*memory);
  all.push_back(of_file("channel", file.get(), [](int stored) {
    const auto opened = *channel::mapping::open(stored);
    return node_finds_the_outstanding(*opened) && client_finds_the_rest(*opened);
  }));
}

} // namespace rdsd::samples
