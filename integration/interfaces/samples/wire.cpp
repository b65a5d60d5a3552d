// What links carry: the native dialect, the kernel's, and RDMA's framing of each.
#include "integration/interfaces/samples/sample.hpp"
#include "transport/protocol/kernel/reader.hpp"
#include "transport/protocol/kernel/writer.hpp"
#include "transport/protocol/wire/frame_reader.hpp"
#include "transport/protocol/wire/frame_writer.hpp"
#include "transport/protocol/wire/hello.hpp"
#include "transport/protocol/wire/link_frames.hpp"
#include "transport/rdma/fragment.hpp"
#include "transport/rdma/kernel_terms.hpp"
#include "transport/rdma/terms.hpp"

namespace rdsd::samples {
namespace {

constexpr flow_name some_flow{some_socket, 4000, 4001};
constexpr connection_tag some_tag{3};
/// "hi" and an empty datagram, each behind its length.
constexpr std::string_view two_records{"\2\0\0\0hi\0\0\0\0", 10};

bytes flattened(const packet& whole) {
  bytes flat(whole.size);
  whole.copy_front(flat);
  return flat;
}

void write_two_datagrams(run_writer& out, bool stops_flow = false) {
  const std::array<queued_datagram, 2> both{{{.payload = bytes_of("hi")}, {}}};
  out.write_datagrams(9, some_flow, both, {}, stops_flow);
}

void add_handshake(sample_list& all) {
  const auto add = [&](const char* name, const hello& said, const key_offer& offer) {
    all.push_back(of_bytes(name, encode(said, offer), [=](byte_view stored) {
      const auto heard = parse_hello(stored)->value();
      return heard.greeting == said && heard.offer == offer && heard.size == stored.size();
    }));
  };
  hello said{1, 1, feature_link_groups | feature_classes, 0x11, 0x12, here, there};
  add("native hello", said, {});
  said = {1,
          1,
          feature_rdma | feature_link_groups | feature_partitions | feature_classes,
          0x11,
          0x12,
          here,
          there,
          0x13,
          0x14,
          0x15,
          {1, 20, 300},
          46};
  add("native hello of a dialer with keys", said, {{key_id{0x21}, key_id{0x22}}, true});

  for (const auto& [name, choice] : {std::pair{"native key choice", key_choice{{}, key_id{0x22}}},
                                     {"native key refusal", {key_verdict::none_shared}}})
    all.push_back(of_bytes(name, encode(choice), [wanted = choice](byte_view stored) {
      return parse_key_choice(stored) == wanted;
    }));
}

void add_frames(sample_list& all) {
  const auto add = [&](const std::string& name, const std::function<void(frame_writer&)>& write,
                       const std::function<bool(const frame&)>& is_right) {
    frame_writer out{some_tag, max_packet_bytes};
    write(out);
    all.push_back(of_bytes("native frame " + name, flattened(std::move(out).finish_data()),
                           [is_right](byte_view stored) {
                             std::vector<tagged_frame> read;
                             return *frame_reader{}.read({}, stored, read) == stored.size() &&
                                    read.at(0).tag == some_tag && is_right(read[0].content);
                           }));
  };
  const auto add_value = [&]<class Frame>(const char* name, const Frame& sent, auto fields) {
    add(
        name, [&](auto& out) { out.write(sent); },
        [=](const frame& read) { return fields(std::get<Frame>(read)) == fields(sent); });
  };
  add_value("sync", sync_frame{{here, there, 16}, 5, 6, 7, 8, {80, 443}}, [](const auto& f) {
    // The reader sees the two addresses from its own side.
    const auto [low, high] = std::minmax(f.key.local, f.key.remote);
    return std::tuple{low,          high,   f.key.traffic_class, f.epoch,
                      f.peer_epoch, f.base, f.received,          f.congested_ports};
  });
  add_value("ack", ack_frame{1, 2, 3},
            [](const auto& f) { return std::array{f.acknowledged, f.base, f.wanted}; });
  const auto whole = [](const auto& f) { return f; };
  add_value("refusal", refusal_frame{4, 5, refusal_reason::partition}, whole);
  add_value("congestion", congestion_frame{4001, true}, whole);
  add_value("closed", closed_frame{4001, {{some_socket, 2}}},
            [](const auto& f) { return std::pair{f.port, f.unread}; });

  const auto is = [](const segment& wanted) {
    return [wanted](const frame& read) {
      const auto fields = [](const segment& s) {
        return std::tuple{s.kind,       s.first, s.count, s.flow, text_of(s.records),
                          s.stops_flow, s.member};
      };
      return fields(std::get<segment>(read)) == fields(wanted);
    };
  };
  segment data{segment_kind::datagrams, 9, 2, some_flow, bytes_of(two_records)};
  add("data", [](auto& out) { write_two_datagrams(out); }, is(data));
  data.stops_flow = true;
  data.member = {7, true};
  add(
      "data with flags",
      [&](auto& out) {
        out.set_member(data.member);
        write_two_datagrams(out, true);
      },
      is(data));
  add("skip", [](auto& out) { out.write_skip(3, 2); }, is({segment_kind::skip, 3, 2}));
  add(
      "rewind", [](auto& out) { out.write_rewind(5, some_flow); },
      is({segment_kind::rewind, 5, 1, some_flow}));
}

/// The last of a datagram's two. The first is too long to record.
void add_fragment(sample_list& all) {
  const auto payload = std::string(fragment_bytes, 'x') + "end";
  const auto part_at = [&](std::uint32_t offset) {
    frame_writer out{some_tag, max_packet_bytes};
    out.write_fragment(9, some_flow, bytes_of(payload), offset, {}, false);
    return flattened(std::move(out).finish_data());
  };
  all.push_back(of_bytes(
      "native frame fragment", part_at(fragment_bytes),
      [payload, first = part_at(0)](byte_view stored) {
        frame_reader reader;
        std::vector<tagged_frame> read;
        return reader.read({}, first, read) && reader.read({}, stored, read) &&
               text_of(std::get<segment>(read.at(0).content).records).substr(length_prefix_bytes) ==
                   payload;
      }));
}

void add_link_frames(sample_list& all) {
  const auto add = [&](const std::string& name, const link_frame& sent, const link_frame& heard) {
    all.push_back(of_bytes("native frame " + name, encode(sent), [heard](byte_view stored) {
      return parse_link_frame(stored)->value().content == heard;
    }));
  };
  for (const auto& [name, each] : std::initializer_list<std::pair<const char*, link_frame>>{
           {"open", open_frame{some_tag, {3, 4, true}}},
           {"leave", leave_frame{some_tag}},
           {"probe", probe_frame{6}},
           {"echo", echo_frame{6}},
           {"drop", drop_frame{true, 2, drop_reason::rail_down}}})
    add(name, each, each);

  const rail own{.address = here, .device = 3, .rdma = true, .mode = link_mode::drained};
  const auto roster_with = [&](address_pair ends) {
    const roster::restriction closed{{ends, transport_kind::rdma}, link_mode::disabled};
    return roster_frame{7, 9, {{own}, {{11, true}}, {closed}, {{16, 46}}}};
  };
  add("roster", roster_with({here, there}), roster_with({there, here}));
}

void add_kernel_dialect(sample_list& all) {
  const auto add = [&](const std::string& name, const packet& sent,
                       const std::function<bool(const kernel::input&)>& is_right) {
    all.push_back(of_bytes("kernel " + name, flattened(sent), [is_right](byte_view stored) {
      kernel::input read;
      return kernel::reader{}.read(stored, read) && is_right(read);
    }));
  };
  const auto made_by = [](const std::function<void(kernel::writer&)>& write) {
    kernel::writer out{{1000}, 9, 77};
    write(out);
    return std::move(out).finish();
  };
  add("messages, the first of them resent", made_by([](auto& out) {
        write_two_datagrams(out);
        out.require_ack();
      }),
      [](const kernel::input& read) {
        const auto& first = read.runs.at(0).messages;
        return read.runs[0].retransmitted && first.first == 1018 &&
               first.flow == flow_name{{}, 4000, 4001} &&
               text_of(first.records) == two_records.substr(0, 6) &&
               read.runs.at(1).messages.first == 1020 && !read.runs[1].retransmitted;
      });
  const auto is_between = [](std::uint16_t from, std::uint16_t to) {
    return [=](const kernel::input& read) {
      return read.runs.at(0).messages.flow == flow_name{{}, from, to};
    };
  };
  add("ping", made_by([](auto& out) { out.write_ping(9, 4000); }), is_between(4000, 0));
  add("probe", made_by([](auto& out) { out.write_probe(9); }), is_between(1, 0));
  add("probe answer", made_by([](auto& out) { out.write_probe_answer(9); }), is_between(0, 1));
  all.push_back(of_bytes("kernel bare ack", flattened(kernel::writer::bare_ack(77))));

  // Its other ports are all clear.
  constexpr std::size_t kept_bytes = kernel::header_bytes + 16;
  const auto map = flattened(kernel::writer::map_of({2, 80}, 77));
  all.push_back(of_bytes("kernel congestion map, cut short", std::span{map}.first(kept_bytes),
                         [](byte_view stored) {
                           bytes whole{stored.begin(), stored.end()};
                           whole.resize(kernel::header_bytes + 8192);
                           kernel::input read;
                           return kernel::reader{}.read(whole, read) &&
                                  read.congested_ports == std::vector<std::uint16_t>{2, 80};
                         }));
}

void add_rdma(sample_list& all) {
  static constexpr rdma::fragment_header header{rdma::strand::control, 2, 3, 5, 4, 6, true};
  bytes fragment(rdma::fragment_header_bytes + 1, std::byte{'x'});
  rdma::encode(header, fragment);
  all.push_back(of_bytes("rdma fragment", fragment, [](byte_view stored) {
    return *rdma::parse_fragment_header(stored) == header;
  }));
  static constexpr rdma::terms offer{16, 16384};
  all.push_back(of_bytes("rdma terms", rdma::encode(offer),
                         [](byte_view stored) { return *rdma::parse_terms(stored) == offer; }));
  all.push_back(of_bytes("rdma rejection", rdma::encode_rejection("full"),
                         [](byte_view stored) { return rdma::parse_rejection(stored) == "full"; }));

  // A node answers no other node in this dialect, and knows one by its request.
  all.push_back(of_bytes(
      "rdma request to a kernel", rdma::kernel_request({here, there, 16}), [](byte_view stored) {
        return rdma::answer_kernel_request(stored, there, here).error().code == EPROTONOSUPPORT;
      }));
  all.push_back(
      of_bytes("rdma rejection of a kernel", rdma::kernel_rejection(), rdma::is_kernel_rejection));
}

} // namespace

void add_wire(sample_list& all) {
  add_handshake(all);
  add_frames(all);
  add_fragment(all);
  add_link_frames(all);
  add_kernel_dialect(all);
  add_rdma(all);
}

} // namespace rdsd::samples
