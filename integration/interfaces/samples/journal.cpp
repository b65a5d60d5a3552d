// The journal: each kind of record, and a whole file.
#include "api/base/codec.hpp"
#include "integration/interfaces/samples/sample.hpp"
#include "transport/journal/file.hpp"

#include <sys/mman.h>

namespace rdsd::samples {
namespace {

constexpr std::uint64_t epoch = 0x99;
constexpr connection_key some_connection{here, there, 16};

/// A record is stored with its padding, which only a constant has zeroed.
constexpr auto one_of_each = [] {
  using namespace journal;
  return std::to_array<std::pair<const char*, record>>({
      {"node_started", node_started{0x11, 2, 1}},
      {"socket_opened", socket_opened{some_socket, 0x12, 1234, 1000}},
      {"socket_bound", socket_bound{some_socket, {here, 4000}}},
      {"connection_opened", connection_opened{epoch, some_connection, 5}},
      {"peer_met", peer_met{epoch, 0x42, 1}},
      {"numbered", numbered{epoch, some_socket, 5, 1, 10, 3, 7}},
      {"finished", finished{epoch, 0x42, 20, 2, 19, 1}},
      {"published", published{some_socket, epoch, socket_id{9}, there, 4}},
      {"socket_released", socket_released{some_socket}},
      {"socket_gone", socket_gone{some_socket}},
      {"connection_gone", connection_gone{epoch}},
      {"rewound", rewound{epoch, some_socket, 8, 1}},
      {"concluded", concluded{some_socket, 1, 12, 2, outcome::in_doubt_deadline}},
      {"applied", applied{some_socket, 1, 12}},
      {"kernel_met", kernel_met{epoch, 1, 1000, {0x50, 0x60}, 1}},
      {"connection_charged", connection_charged{some_connection, 1000}},
      {"socket_admitted", socket_admitted{some_socket, 1000, 7, 1}},
      {"socket_groups", socket_groups{some_socket, 2, {100, 101}}},
      {"name_registered", name_registered{some_socket, {'a'}, {std::byte{1}}}},
      {"name_dropped", name_dropped{some_socket, {'a'}}},
  });
}();
static_assert(one_of_each.size() == std::variant_size_v<journal::record>,
              "append a sample of the new record");
/// These first ones make up the whole file.
constexpr std::size_t records_in_file = 8;

/// An empty log, which begins with the place of its end.
struct bare_log {
  bare_log() { log.begin_with({}); }
  std::uint64_t end() const { return load_little_endian<std::uint64_t>(base); }

  std::byte* base =
      static_cast<std::byte*>(mmap(nullptr, journal::log::region_bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  journal::log log{base};
};

bool is_a_record(byte_view stored) {
  const bare_log empty;
  std::ranges::copy(stored, empty.base + empty.end());
  byte_writer{{empty.base, 8}}.put(empty.end() + stored.size());
  return bool{empty.log.replay()};
}

bool holds_the_first_records(int file) {
  const auto found = journal::read_all(file)->at(0);
  const auto& socket = found.sockets.at(some_socket);
  const auto& run = socket.flows.at(1).runs;
  const auto& connection = found.connections.at(epoch);
  return found.node.incarnation == 0x11 && socket.opened.user == 1000 && socket.tail == 4 &&
         socket.bound == endpoint{here, 4000} && run.size() == 1 && run.front().index == 10 &&
         connection.key == some_connection && connection.next_number == 8 &&
         connection.received.at(20).refusal() == refusal_reason::no_socket;
}

} // namespace

void add_journal(sample_list& all) {
  for (const auto& [name, each] : one_of_each) {
    bare_log made;
    const auto begin = made.end();
    made.log.write(each);
    all.push_back(of_bytes(std::string{"journal record "} + name,
                           {made.base + begin, made.base + made.end()}, is_a_record));
  }

  const auto file = std::move(*journal::create());
  const auto logs = std::move(*journal::begin_anew(file.get(), {journal::image{}}));
  for (const auto& [name, each] : std::span{one_of_each}.first(records_in_file))
    logs.at(0)->write(each);
  all.push_back(of_file("journal", file.get(), holds_the_first_records));
}

} // namespace rdsd::samples
