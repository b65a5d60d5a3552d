#include "tests/fuzz/peer_seeds.hpp"

#include "tests/fuzz/packets.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/protocol/wire/link_frames.hpp"

namespace rdsd::fuzz {
namespace {

constexpr connection_tag only_tag{1};
constexpr flow_name to_socket{socket_id{7}, 5000, 4001};

std::array<queued_datagram, 2> two_datagrams() {
  return {{{bytes_of("one")}, {}}};
}

std::string said_as(const link_frame& content) {
  return std::string{text_of(encode(content))};
}

std::string sync_of(const connection_key& key) {
  frame_writer out{only_tag, 1024};
  out.write(sync_frame{key, 77});
  return flatten(std::move(out).finish_data());
}

std::string native_traffic() {
  frame_writer out{only_tag, 1024};
  out.write_datagrams(1, to_socket, two_datagrams(), nullptr, false);
  out.write_datagrams(3, {socket_id{7}, 5000, 4009}, two_datagrams(), nullptr, false);
  out.write(congestion_frame{4005, true});
  out.write(ack_frame{1, 1, 4});
  out.write(closed_frame{4000});
  return flatten(std::move(out).finish_data());
}

std::vector<std::string> as_kernel() {
  kernel::writer probe{{}, 0, 0};
  probe.write_probe(0);
  kernel::writer traffic{{}, 0, 0};
  traffic.write_datagrams(1, to_socket, two_datagrams(), nullptr, false);
  traffic.write_ping(2, 5000);
  return {flatten(std::move(probe).finish()), flatten(std::move(traffic).finish()),
          flatten(kernel::writer::map_of({4005}, 0))};
}

} // namespace

std::vector<std::vector<std::string>> peer_conversations(const ip_address& from,
                                                         const ip_address& to) {
  const auto greeting = [&](std::uint32_t features) {
    return std::string{text_of(encode(hello{.features = features,
                                            .node_id = 2,
                                            .incarnation = 12,
                                            .from = from,
                                            .to = to,
                                            .dial = 1}))};
  };
  auto second_rail = from;
  second_rail.bytes.back() += 10;
  const roster rails{{{.address = from}, {.address = second_rail}}};
  const auto sync = sync_of({from, to});
  // The node has proposed its own link by then, under its first ticket.
  return {{greeting(0), sync, native_traffic()},
          {greeting(feature_link_groups), said_as(roster_frame{1, 5, rails}),
           said_as(open_frame{only_tag, {1, 1, true}}) + sync, native_traffic(),
           said_as(probe_frame{1}) + said_as(drop_frame{true, 9}) + said_as(leave_frame{only_tag})},
          as_kernel()};
}

} // namespace rdsd::fuzz
