// The journal as a new daemon reads it, and the parsers of text.
#include "tests/fuzz/stored_text.hpp"
#include "transport/journal/file.hpp"
#include "transport/journal/shares.hpp"

#include <sys/mman.h>

namespace rdsd::fuzz {
namespace {

enum class part : std::uint8_t { logs, file_header, text, count };

/// A log begins with the place where its records end, and they begin here.
constexpr std::size_t records_offset = 64;
constexpr std::size_t file_header_bytes = 16;

std::byte* map_region() {
  void* base = mmap(nullptr, journal::log::region_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(base != MAP_FAILED, "a log can be mapped");
  return static_cast<std::byte*>(base);
}

/// `error` is added to the end that the log's header gives.
result<journal::image> replay(std::string_view records, std::uint64_t error) {
  auto* base = map_region();
  const journal::log written{base};
  byte_writer{{base, records_offset}}.put(records_offset + records.size() + error);
  byte_writer{{base + records_offset, records.size()}}.put(bytes_of(records));
  return written.replay();
}

/// What must outlive any number of daemons, whatever else the records say.
std::string summary_of(const journal::image& state) {
  seed text;
  text.put(state.node.incarnation, state.node.starts, state.node.is_guarded);
  for (const auto& [id, each] : state.sockets) {
    text.put(id, each.opened.cookie, each.tail, each.released);
    text.rest(each.bound ? to_string(*each.bound) : "unbound");
    text.put(each.admitted.user, each.admitted.partition, each.admitted.is_limited);
    for (const auto group : each.groups)
      text.put(group);
  }
  for (const auto& [place, each] : state.names)
    text.put(each.socket).rest(text_of(each.terms));
  for (const auto& [epoch, each] : state.connections)
    text.put(epoch, each.peer_epoch, each.meetings).rest(to_string(each.key.remote));
  return text.text();
}

unique_fd fresh_journal() {
  auto made = journal::create();
  require(static_cast<bool>(made), "a journal can be made");
  return std::move(*made);
}

bool run_logs(script& input) {
  const std::size_t loops = 1 + input.below(3);
  std::vector<journal::image> found;
  while (!input.is_over() && found.size() < 3) {
    const auto error = input.take<std::uint64_t>();
    auto replayed = replay(input.piece(), error);
    if (!replayed)
      return false;
    found.push_back(std::move(*replayed));
  }
  const auto whole = journal::merge(std::move(found));
  const auto file = fresh_journal();
  placement places{loops};
  require(static_cast<bool>(journal::begin_anew(file.get(), share_out(whole, loops, places))),
          "what was read can be written");
  auto again = journal::read_all(file.get());
  require(again && again->size() == loops, "the next daemon can read what this one began with");
  require(summary_of(journal::merge(std::move(*again))) == summary_of(whole),
          "sockets and connections pass from one daemon to the next");
  return true;
}

unique_fd journal_with_a_log() {
  auto file = fresh_journal();
  require(static_cast<bool>(journal::begin_anew(file.get(), {{}})), "a journal can be begun");
  return file;
}

bool run_file_header(script& input) {
  const auto file = journal_with_a_log();
  const auto header = input.rest().substr(0, file_header_bytes);
  require(pwrite(file.get(), header.data(), header.size(), 0) >= 0, "a journal can be written to");
  const auto found = journal::read_all(file.get());
  require(found ? found->size() <= 1 : found.error().code == EPROTO,
          "a journal gives only the logs that it has");
  return static_cast<bool>(found);
}

std::string log_with(std::initializer_list<journal::record> records) {
  auto* base = map_region();
  journal::log written{base};
  written.begin_with({});
  for (const auto& each : records)
    written.write(each);
  const auto end = load_little_endian<std::uint64_t>(base);
  return std::string{text_of({base + records_offset, base + end})};
}

seed logs_seed(std::uint8_t loops, std::initializer_list<std::string> logs) {
  seed made;
  made.put(part::logs, loops);
  for (const auto& each : logs)
    made.put(std::uint64_t{0}).piece(each);
  return made;
}

} // namespace

bool run(script& input) {
  const auto which = input.pick<part>();
  if (which == part::text)
    return run_text(input);
  return which == part::logs ? run_logs(input) : run_file_header(input);
}

std::vector<seed> seeds() {
  using namespace journal;
  const auto here = ip_address::from(in_addr{htonl(0x0a000001)});
  const socket_opened first{socket_id{1}, 11, 100};
  const socket_opened second{socket_id{2}, 12, 100};
  const auto id = first.socket;
  const connection_opened opened{7, {here, ip_address::from(in_addr{htonl(0x0a000002)})}};
  const auto sending = log_with(
      {node_started{5, 1}, first, socket_admitted{id, 1000, 7, 1}, socket_groups{id, 2, {4, 1000}},
       socket_bound{id, {here, 4000}}, opened, numbered{7, id, 1, 0, 0, 3},
       concluded{id, 0, 1, 1, outcome::refused_no_socket}, applied{id, 0, 1}, rewound{7, id, 4, 0},
       numbered{7, id, 5, 0, 1, 2}, socket_released{id}});
  const auto receiving =
      log_with({first, second, name_registered{id, {'a'}}, name_registered{id, {'b'}},
                name_dropped{id, {'a'}}, opened, peer_met{7, 9, 1}, finished{7, 9, 1, 2, 1},
                finished{7, 9, 3, 1, 2, 1}, published{id, 7, second.socket, here, 2},
                concluded{id, 0, 2, 1, outcome::refused_deadline}});
  const auto with_kernel =
      log_with({opened, kernel_met{7, 1, 100, {20, 21}}, finished{7, 20, 1, 2, 1}, second,
                socket_gone{second.socket}, connection_opened{8}, connection_gone{8}});

  std::string header(file_header_bytes, '\0');
  require(pread(journal_with_a_log().get(), header.data(), header.size(), 0) > 0,
          "a journal can be read");
  auto all = text_seeds(seed{}.put(part::text));
  all.insert(all.end(),
             {logs_seed(0, {sending}), logs_seed(1, {receiving}),
              logs_seed(1, {with_kernel, with_kernel}), logs_seed(2, {sending, receiving}),
              seed{}.put(part::file_header).rest(header)});
  return all;
}

} // namespace rdsd::fuzz
