#include "tests/fuzz/stored_text.hpp"

#include "actors/config/file.hpp"
#include "api/client/control_messages.hpp"
#include "cli/rds-send/record_splitter.hpp"
#include "cli/rdsctl/bench/wire.hpp"
#include "transport/protocol/links/rails.hpp"

#include <algorithm>

/// In place of the client library's, which would bring all the rest of it.
int rdsd::client::fail(int /*code*/, std::string_view /*text*/) {
  return -1;
}

namespace rdsd::fuzz {
namespace {

enum class parser : std::uint8_t {
  address,
  endpoint,
  subnet,
  option_values,
  records,
  file_chunk,
  bench_header,
  control_messages,
  configuration,
  partition_choice,
  count,
};

bool read_address(std::string_view text) {
  const auto address = ip_address::parse(text);
  if (!address)
    return false;
  require(text.find('\0') == std::string_view::npos, "an address is read to its end");
  const auto again = ip_address::parse(to_string(*address));
  require(again && *again == *address, "an address survives a round trip");
  return true;
}

/// The C++ interface has a parser of its own. It only looks at numbers here, never at names.
std::optional<rds::endpoint> read_public_endpoint(std::string_view text) {
  try {
    return rds::endpoint::parse(text);
  } catch (const rds::error&) {
    return std::nullopt;
  }
}

bool read_endpoint(std::string_view text) {
  const auto theirs = read_public_endpoint(text);
  require(!theirs || read_public_endpoint(theirs->to_string()) == theirs,
          "a public endpoint survives a round trip");
  const auto where = endpoint::parse(text);
  if (!where)
    return false;
  const auto again = endpoint::parse(to_string(*where));
  const auto name = where->to_socket_address();
  require(again && *again == *where && endpoint::from(name.get(), name.length) == *where,
          "an endpoint survives a round trip");
  require(!theirs || endpoint::from(theirs->data(), theirs->size()) == *where,
          "the daemon and the C++ interface read an endpoint alike");
  return true;
}

bool read_subnet(std::string_view text, std::uint8_t flipped_bit) {
  const auto range = subnet::parse(text);
  if (!range)
    return false;
  require(range->bits <= 128 && range->contains(range->base), "a subnet contains its base");
  const unsigned bit = flipped_bit % 128U;
  auto other = range->base;
  other.bytes.at(bit / 8) ^= static_cast<std::uint8_t>(0x80U >> bit % 8);
  require(range->contains(other) == (bit >= range->bits && other.is_v4() == range->base.is_v4()),
          "a subnet is its prefix, within one family");
  return true;
}

bool read_option_values(std::string_view text) {
  try {
    const cli::command_line given{{"--value=" + std::string{text} + (text.empty() ? "x" : "")},
                                  {.options_with_value = {"value"}}};
    const auto span = given.seconds("value").value();
    require(span.count() >= 0 && span <= std::chrono::seconds{1'000'000},
            "a time is within its limits");
    require(given.count("value") >= 1U, "a count is at least 1");
    return true;
  } catch (const cli::usage_error&) {
    return false;
  }
}

/// Writes the records again, and adds "!" where the splitter gives up.
std::string split(cli::framing format, const std::vector<std::string_view>& parts) {
  cli::record_splitter splitter{format};
  std::string joined;
  try {
    for (const auto each : parts) {
      splitter.add(each.copy(splitter.room().data(), each.size()));
      while (const auto record = splitter.next()) {
        if (format == cli::framing::length_prefixed) {
          std::array<char, cli::length_prefix_bytes> prefix{};
          cli::store_length_prefix(prefix.data(), static_cast<std::uint32_t>(record->size()));
          joined.append(prefix.data(), prefix.size()).append(*record);
        } else {
          require(record->find(terminator_of(format)) == std::string_view::npos,
                  "a record holds no terminator");
          joined.append(*record) += terminator_of(format);
        }
      }
    }
    return joined.append(splitter.remainder().value_or(""));
  } catch (const rds::error&) {
    return joined + "!";
  }
}

bool read_records(script& input) {
  const auto format = static_cast<cli::framing>(input.below(3));
  choices cuts{input.piece()};
  const auto stream = input.rest().substr(0, 8192);
  const auto joined = split(format, cuts.cut(stream));
  require(joined == split(format, {stream}), "records are the same however the input is cut");
  require(joined == stream || (format == cli::framing::length_prefixed && joined.ends_with('!') &&
                               stream.starts_with(joined.substr(0, joined.size() - 1))),
          "the records are the input, byte for byte");
  return joined == stream;
}

bool read_file_chunk(std::string_view datagram) {
  const auto header = cli::chunk_header::decode(datagram);
  if (!header)
    return false;
  const auto written = header->encode();
  const std::string_view again{written.data(), written.size()};
  require(again.substr(0, 6) == datagram.substr(0, 6) &&
              again.substr(8) == datagram.substr(8, written.size() - 8),
          "a file's chunk header is written again as it came");
  return true;
}

bool read_bench_header(std::string_view datagram) {
  const auto header = cli::bench::header::load(datagram);
  if (!header)
    return false;
  std::string again(cli::bench::header::size, '\0');
  header->store(again);
  require(again.substr(0, 6) == datagram.substr(0, 6) && again.substr(8) == datagram.substr(8, 8),
          "a benchmark's header is written again as it came");
  return true;
}

bool read_control_messages(std::string_view buffer) {
  msghdr message{};
  message.msg_control = const_cast<char*>(buffer.data());
  message.msg_controllen = buffer.size();
  const char* reached = buffer.data();
  return client::for_each_control_message(message, [&](int /*type*/, byte_view data) {
           const auto body = text_of(data);
           require(body.data() > reached && body.end() <= buffer.end(),
                   "control messages lie in their buffer, one behind another");
           reached = body.data() + body.size();
           require(client::control_value<std::uint64_t>(data).has_value() == (data.size() >= 8),
                   "a value is read only from a message that holds it");
           return 0;
         }) == 0;
}

result<node_settings> settings_in(std::string_view text, const char* path) {
  const auto given = config::parse_file(text, path);
  return given ? config::resolve({&*given, 1}) : given.error();
}

bool read_configuration(std::string_view text) {
  const auto settings = settings_in(text, "/etc/rdsd.conf");
  if (!settings) {
    const auto& why = settings.error().text;
    require(why.starts_with("/etc/rdsd.conf:") &&
                std::ranges::all_of(why, [](char each) { return each >= ' ' && each <= '~'; }),
            "an error names the file, and is one line of printable text");
    return false;
  }
  const auto printed = config::print_file(*settings);
  const auto again = settings_in(printed, "/elsewhere/printed.conf");
  require(again && config::print_file(*again) == printed &&
              again->admission.needs_key == settings->admission.needs_key,
          "settings survive a round trip");
  require(again->partitions == settings->partitions, "partitions survive a round trip");
  return true;
}

bool read_partition_choice(std::string_view text) {
  const auto choice = parse_partition_choice(text);
  if (!choice)
    return false;
  partition_table table;
  require(table.declare("default *=limited") && table.declare("red:7 5") &&
              table.declare("blue:9 @6=limited"),
          "partitions can be declared");
  const credentials who{4, {6}};
  const auto seat = table.admit(*choice, who);
  require(!seat || (seat->partition != 7 && table.level_of(*seat, who) != member_level::full),
          "no choice gives more than is granted");
  return true;
}

std::string two_control_messages() {
  std::string buffer(2 * CMSG_SPACE(8), '\0');
  msghdr message{};
  message.msg_control = buffer.data();
  client::control_writer out{message, buffer.size()};
  out.add(SOL_RDS, 1, std::uint32_t{7});
  out.add(SOL_RDS, 2, std::uint64_t{8});
  return buffer;
}

} // namespace

bool run_text(script& input) {
  const auto which = input.pick<parser>();
  if (which == parser::records)
    return read_records(input);
  const auto choice = input.take<std::uint8_t>();
  const auto bytes = exact_copy(input.rest().substr(0, 1024));
  const auto text = text_of(bytes);
  switch (which) {
  case parser::address:
    return read_address(text);
  case parser::endpoint:
    return read_endpoint(text);
  case parser::subnet:
    return read_subnet(text, choice);
  case parser::option_values:
    return read_option_values(text);
  case parser::file_chunk:
    return read_file_chunk(text);
  case parser::bench_header:
    return read_bench_header(text);
  case parser::partition_choice:
    return read_partition_choice(text);
  case parser::configuration:
    return read_configuration(text);
  default:
    return read_control_messages(text);
  }
}

std::vector<seed> text_seeds(const seed& start) {
  std::vector<seed> all;
  const auto add = [&](parser which, std::string_view text) {
    all.push_back(seed{start}.put(which, std::uint8_t{100}).rest(text));
  };
  for (const auto& address :
       {ip_address::from(in_addr{htonl(0x0a000001)}), ip_address::from(in6addr_loopback, 0),
        ip_address{{0xfe, 0x80, 0, 0, 1, 2, 3}, 1}}) {
    add(parser::address, to_string(address));
    add(parser::endpoint, to_string(endpoint{address, 4000}));
    add(parser::subnet, to_string(address) + "/20");
  }
  add(parser::option_values, "15");
  add(parser::configuration, config::print_file({}));
  add(parser::configuration, "\xEF\xBB\xBF; ours\r\nAddress = 10.0.0.1, [fe80::1%1] # rails\r\n"
                             "socket = 'a b'\rsocket_mode: 660\npeer = 10.0.0.2=[::1]:7\n"
                             "key-file = \"k\\x01\\\"\" ; keys\nkey-optional = yes\n");
  add(parser::configuration, "allow-peer = 10.0.0.0/8\nkernel-peer = ::1\ncpus = 0,2-3\n"
                             "probe-timeout = 4000\nuser-memory = 64\nrdma-memory = 8\n"
                             "transport = tcp\nlog-level = off\nbusy-poll = on\n");
  add(parser::configuration, "partition = Red:7 5 ceph @6=limited *=none, blue:9\n"
                             "partition = default * @tenants=none\npartition = red:7 @ops\n");
  for (const auto* choice : {"blue", "9=limited", "ANY=full"})
    add(parser::partition_choice, choice);
  add(parser::configuration, "class = quotes tos=16 priority dscp=46 reserved=2MiB user=7 user=*\n"
                             "class = default weight=4, backup tos=1 rate=200mbit\n"
                             "class-buffer = 512KiB\nclass-priority-share = 75\n");
  const auto chunk = cli::chunk_header{.offset = 5, .file_bytes = 9}.encode();
  add(parser::file_chunk, {chunk.data(), chunk.size()});
  std::string header(cli::bench::header::size, '\0');
  cli::bench::header{cli::bench::kind::echo, 3}.store(header);
  add(parser::bench_header, header);
  add(parser::control_messages, two_control_messages());
  for (const auto format :
       {cli::framing::lines, cli::framing::nul_terminated, cli::framing::length_prefixed})
    all.push_back(seed{start}
                      .put(parser::records, format)
                      .piece("\x02")
                      .rest({"\0\0\0\5one\n\n\0\0\0\0", 13}));
  return all;
}

} // namespace rdsd::fuzz
