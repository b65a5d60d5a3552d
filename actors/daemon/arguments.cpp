#include "actors/daemon/arguments.hpp"

#include "actors/daemon/pinning.hpp"
#include "transport/journal/file.hpp"

#include <boost/program_options.hpp>

#include <algorithm>
#include <charconv>

namespace rdsd {
namespace {

namespace po = boost::program_options;

constexpr std::string_view help = R"(Usage: rdsd [OPTION]...
Runs a node for Reliable Datagram Sockets, in the foreground, logging to standard error.

  --address ADDR          own and listen on this address; may be repeated, and each is a rail
                          that links can fail over to (default: every local address)
  --socket PATH           where clients find the daemon (default: RDSD_SOCKET, else
                          rdsd/rdsd.sock under XDG_RUNTIME_DIR, else /tmp/rdsd-UID/rdsd.sock)
  --socket-mode MODE      its permissions, in octal; who may write to it may be a client
                          (default: 666 for /run/rdsd/rdsd.sock, else 600)
  --transport KIND        auto (RDMA where it works, else TCP), tcp or rdma (default: auto)
  --listen-port N         the TCP port to listen on (default: 16385)
  --peer ADDR=ADDR:PORT   where to dial that peer over TCP; may be repeated
  --key-file FILE         authenticate peers with the keys in FILE (see `rdsctl keygen`), and
                          encrypt TCP links
  --key-optional          also talk to peers that have no key, while a cluster turns keys on
  --require-encryption    have no unencrypted links: none over RDMA, and none to kernels
  --allow-peer ADDR/BITS  talk only to these addresses; may be repeated (default: all)
  --kernel-peer ADDR/BITS let the kernel's RDS in from here, without a key; may be repeated
  --connect-timeout MS    how long a link may take to come up (default: 3000)
  --dial-subnet ADDR/BITS also dial peers' rails in this routed subnet; may be repeated
  --probe-timeout MS      how long a link may be silent while another answers (default: 200)
  --peer-timeout MS       how long all links to a peer may be silent (default: 5000)
  --probe-interval MS     how often idle links are probed (default: 10000)
  --user-sockets N        the most sockets of one user, lingering ones too (default: 12288)
  --user-memory MIB       the most memory of one user's sockets (default: a quarter of the
                          machine's, and at least 1024)
  --user-destinations N   the most peer addresses that one user may add (default: an eighth
                          of the limit on descriptors, and at most 4096)
  --user-clients N        the most connections of one user to the socket; a process keeps one
                          (default: an eighth of the limit on descriptors)
  --rdma-memory MIB       the most memory that RDMA links may register (default: 256)
  --rdma-receive-queue Q  shared (by all links of a loop) or per-link (default: shared)
  --threads N             how many loops share the peers and sockets, up to 64 (default: 1)
  --cpus LIST             pin the loops to these CPUs in turn, such as 2,4-6 (default: unpinned)
  --poll-us N             how long a loop polls before it sleeps, while that pays (default: 50)
  --busy-poll             never sleep; each loop then needs a core of its own
  --log-level LEVEL       debug, info, warning, error or off (default: info)
  --on-demand             listen only on addresses that get bound, and exit when idle
  --idle-exit MS          with --on-demand, how long to wait for a client (default: 5000)
  -h, --help              show this text
  --version               show the version

Example, two nodes on one machine:
  rdsd --address 127.0.0.1 --socket /tmp/a.sock &
  rdsd --address 127.0.0.2 --socket /tmp/b.sock &
)";

/// Reads the values of options. What is wrong with one is thrown as Boost's own errors are.
class option_values {
public:
  explicit option_values(po::variables_map given) : given_(std::move(given)) {}

  bool has(const char* name) const { return given_.contains(name); }
  const std::string& text(const char* name) const { return given_[name].as<std::string>(); }

  std::vector<std::string> all(const char* name) const {
    return has(name) ? given_[name].as<std::vector<std::string>>() : std::vector<std::string>{};
  }

  std::uint32_t number(const char* name, std::uint32_t most, std::uint32_t least = 1) const {
    return number_in(name, text(name), most, least);
  }

  static std::uint32_t number_in(const char* name, std::string_view digits, std::uint32_t most,
                                 std::uint32_t least) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size() || value < least ||
        value > most)
      reject(name, fmt::format("'{}' is not a number from {} to {}", digits, least, most));
    return value;
  }

  /// The position of the value among `words`, whatever its letter case.
  std::size_t choice(const char* name, std::initializer_list<std::string_view> words) const {
    std::string list;
    for (const auto& word : words) {
      if (std::ranges::equal(word, text(name), {}, {}, [](unsigned char c) { return tolower(c); }))
        return static_cast<std::size_t>(&word - words.begin());
      list.append(list.empty() ? "" : ", ").append(word);
    }
    reject(name, fmt::format("'{}' is not one of {}", text(name), list));
  }

  static ip_address unicast(const char* name, std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']'))
      text = text.substr(1, text.size() - 2);
    const auto address = ip_address::parse(text);
    if (!address)
      reject(name, address.error().text);
    if (!address->is_unicast())
      reject(name, fmt::format("'{}' is not a unicast address", text));
    if (address->is_link_local() && address->scope == 0)
      reject(name, fmt::format("'{}' is link-local, and needs %INTERFACE", text));
    return *address;
  }

  [[noreturn]] static void reject(const char* name, std::string_view why) {
    throw po::error{fmt::format("--{}: {}", name, why)};
  }

private:
  po::variables_map given_;
};

option_values read_options(int argc, const char* const* argv) {
  po::options_description known;
  for (const char* name :
       {"help,h", "version", "on-demand", "busy-poll", "key-optional", "require-encryption"})
    known.add_options()(name, "");
  for (const char* name : {"address", "peer", "dial-subnet", "allow-peer", "kernel-peer"})
    known.add_options()(name, po::value<std::vector<std::string>>());
  for (const char* name : {"socket",
                           "transport",
                           "listen-port",
                           "connect-timeout",
                           "rdma-memory",
                           "log-level",
                           "idle-exit",
                           "threads",
                           "cpus",
                           "poll-us",
                           "probe-timeout",
                           "peer-timeout",
                           "probe-interval",
                           "rdma-receive-queue",
                           "key-file",
                           "socket-mode",
                           "user-sockets",
                           "user-memory",
                           "user-destinations",
                           "user-clients"})
    known.add_options()(name, po::value<std::string>());
  // An abbreviation that works today would break with the next option.
  const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  const auto parsed = po::command_line_parser{argc, argv}.options(known).style(style).run();
  if (const auto stray = po::collect_unrecognized(parsed.options, po::include_positional);
      !stray.empty())
    throw po::error{"unexpected argument '" + stray.front() + "'"};
  po::variables_map given;
  po::store(parsed, given);
  return option_values{std::move(given)};
}

void read_addresses(const option_values& given, node_settings& settings) {
  for (const auto& text : given.all("address"))
    if (const auto address = option_values::unicast("address", text);
        std::ranges::count(settings.addresses, address) == 0)
      settings.addresses.push_back(address);
  for (const std::string_view text : given.all("peer")) {
    const auto equals = text.find('=');
    if (equals == std::string_view::npos)
      option_values::reject("peer", fmt::format("'{}' is not of the form ADDR=ADDR:PORT", text));
    const auto peer = option_values::unicast("peer", text.substr(0, equals));
    const auto detour = endpoint::parse(text.substr(equals + 1));
    if (!detour)
      option_values::reject("peer", detour.error().text);
    if (!detour->address.is_unicast() || detour->port == 0)
      option_values::reject("peer", to_string(*detour) + " cannot be dialed");
    if (!settings.dial_instead.emplace(peer, *detour).second)
      option_values::reject("peer", to_string(peer) + " is given twice");
  }
}

/// Numbers and ranges, as taskset takes them.
std::vector<unsigned> read_cpus(std::string_view list) {
  std::vector<unsigned> cpus;
  for (bool more = true; more;) {
    const auto item = list.substr(0, list.find(','));
    more = item.size() < list.size();
    list.remove_prefix(item.size() + (more ? 1 : 0));
    const auto dash = item.find('-');
    const auto first = option_values::number_in("cpus", item.substr(0, dash), max_cpus - 1, 0);
    const auto last =
        dash == std::string_view::npos
            ? first
            : option_values::number_in("cpus", item.substr(dash + 1), max_cpus - 1, first);
    for (auto cpu = first; cpu <= last && cpus.size() < journal::max_logs; ++cpu)
      cpus.push_back(cpu);
  }
  return cpus;
}

void read_loops(const option_values& given, node_settings& settings) {
  if (given.has("threads"))
    settings.threads = given.number("threads", journal::max_logs);
  if (given.has("cpus"))
    settings.cpus = read_cpus(given.text("cpus"));
  if (given.has("poll-us"))
    settings.poll_window = std::chrono::microseconds{given.number("poll-us", 1'000'000, 0)};
  settings.busy_poll = given.has("busy-poll");
  if (settings.busy_poll && given.has("poll-us"))
    option_values::reject("poll-us", "it cannot be combined with --busy-poll");
}

void read_users(const option_values& given, node_settings& settings) {
  for (const auto& [name, which] : {std::pair{"user-sockets", resource::sockets},
                                    {"user-memory", resource::memory},
                                    {"user-destinations", resource::destinations},
                                    {"user-clients", resource::clients}})
    if (given.has(name))
      settings.limits[which] = std::uint64_t{given.number(name, 1U << 30)}
                               << (which == resource::memory ? 20 : 0);
  if (!given.has("socket-mode"))
    return;
  const auto& digits = given.text("socket-mode");
  unsigned mode = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), mode, 8);
  if (error != std::errc{} || end != digits.data() + digits.size() || mode > 0777)
    option_values::reject("socket-mode",
                          fmt::format("'{}' is not an octal mode such as 660", digits));
  settings.socket_mode = mode;
}

constexpr std::uint32_t day_ms = 86'400'000;

std::vector<subnet> read_subnets(const option_values& given, const char* name) {
  std::vector<subnet> subnets;
  for (const auto& text : given.all(name)) {
    const auto parsed = subnet::parse(text);
    if (!parsed)
      option_values::reject(name, parsed.error().text);
    subnets.push_back(*parsed);
  }
  return subnets;
}

/// The transport must have been read.
void read_security(const option_values& given, node_settings& settings) {
  if (given.has("key-file") && (settings.key_file = given.text("key-file")).empty())
    option_values::reject("key-file", "the path is empty");
  for (const char* name : {"key-optional", "require-encryption"})
    if (given.has(name) && !given.has("key-file"))
      option_values::reject(name, "it needs --key-file");
  settings.door = {read_subnets(given, "allow-peer"), read_subnets(given, "kernel-peer"),
                   given.has("key-file") && !given.has("key-optional")};
  settings.requires_encryption = given.has("require-encryption");
  if (!settings.requires_encryption)
    return;
  for (const auto& [is_given, flag] :
       {std::pair{given.has("key-optional"), "--key-optional"},
        std::pair{given.has("kernel-peer"), "--kernel-peer"},
        std::pair{settings.transport == transport_choice::rdma, "--transport rdma"}})
    if (is_given)
      option_values::reject("require-encryption",
                            fmt::format("{} would make links that are not encrypted", flag));
}

void read_failover(const option_values& given, node_settings& settings) {
  settings.dial_subnets = read_subnets(given, "dial-subnet");
  for (const auto& [name, span] : {std::pair{"probe-timeout", &settings.probe_timeout},
                                   std::pair{"peer-timeout", &settings.peer_timeout},
                                   std::pair{"probe-interval", &settings.probe_interval}})
    if (given.has(name))
      *span = std::chrono::milliseconds{given.number(name, day_ms, 10)};
  if (!given.has("peer-timeout"))
    settings.peer_timeout = std::max(settings.peer_timeout, 2 * settings.probe_timeout);
  else if (settings.peer_timeout < 2 * settings.probe_timeout)
    option_values::reject("peer-timeout", "it must be at least twice the probe timeout");
}

daemon_arguments interpret(const option_values& given) {
  daemon_arguments arguments;
  if (given.has("help") || given.has("version")) {
    arguments.text = given.has("help") ? help : "rdsd " RDSD_VERSION "\n";
    return arguments;
  }
  auto& settings = arguments.settings;
  read_addresses(given, settings);
  read_failover(given, settings);
  read_loops(given, settings);
  read_users(given, settings);
  if (given.has("socket") && (settings.socket_path = given.text("socket")).empty())
    option_values::reject("socket", "the path is empty");
  if (given.has("transport"))
    settings.transport =
        static_cast<transport_choice>(given.choice("transport", {"auto", "tcp", "rdma"}));
  read_security(given, settings);
  if (given.has("listen-port"))
    settings.listen_port = static_cast<std::uint16_t>(given.number("listen-port", UINT16_MAX));
  if (given.has("connect-timeout"))
    settings.connect_timeout = std::chrono::milliseconds{given.number("connect-timeout", day_ms)};
  if (given.has("rdma-memory"))
    settings.rdma_memory_bytes = std::size_t{given.number("rdma-memory", 1U << 20)} << 20;
  if (given.has("rdma-receive-queue"))
    settings.rdma_shared_receives = given.choice("rdma-receive-queue", {"shared", "per-link"}) == 0;
  if (given.has("idle-exit"))
    settings.idle_exit = std::chrono::milliseconds{given.number("idle-exit", day_ms)};
  if (given.has("log-level"))
    arguments.log_level = static_cast<log::level>(
        given.choice("log-level", {"debug", "info", "warning", "error", "off"}));
  settings.on_demand = given.has("on-demand");
  return arguments;
}

} // namespace

result<daemon_arguments> parse_arguments(int argc, const char* const* argv) {
  try {
    return interpret(read_options(argc, argv));
  } catch (const po::error& wrong) {
    return failure{EINVAL, wrong.what()};
  }
}

} // namespace rdsd
