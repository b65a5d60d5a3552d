#include "cli/rdsd/arguments.hpp"

#include <boost/program_options.hpp>

#include <algorithm>
#include <charconv>

namespace rdsd {
namespace {

namespace po = boost::program_options;

constexpr std::string_view help = R"(Usage: rdsd [OPTION]...
Runs a node for Reliable Datagram Sockets, in the foreground, logging to standard error.

  --address ADDR          own and listen on this address; may be repeated
                          (default: every local address)
  --socket PATH           where clients find the daemon (default: RDSD_SOCKET, else
                          rdsd/rdsd.sock under XDG_RUNTIME_DIR, else /tmp/rdsd-UID/rdsd.sock)
  --transport KIND        auto (RDMA where it works, else TCP), tcp or rdma (default: auto)
  --listen-port N         the TCP port to listen on (default: 16385)
  --peer ADDR=ADDR:PORT   where to dial that peer over TCP; may be repeated
  --connect-timeout MS    how long a link may take to come up (default: 3000)
  --rdma-memory MIB       the most memory that RDMA links may register (default: 256)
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

  std::uint32_t number(const char* name, std::uint32_t most) const {
    const auto& digits = text(name);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size() || value < 1 || value > most)
      reject(name, fmt::format("'{}' is not a number from 1 to {}", digits, most));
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
  for (const char* name : {"help,h", "version", "on-demand"})
    known.add_options()(name, "");
  for (const char* name : {"address", "peer"})
    known.add_options()(name, po::value<std::vector<std::string>>());
  for (const char* name : {"socket", "transport", "listen-port", "connect-timeout", "rdma-memory",
                           "log-level", "idle-exit"})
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

daemon_arguments interpret(const option_values& given) {
  constexpr std::uint32_t day_ms = 86'400'000;
  daemon_arguments arguments;
  if (given.has("help") || given.has("version")) {
    arguments.text = given.has("help") ? help : "rdsd " RDSD_VERSION "\n";
    return arguments;
  }
  auto& settings = arguments.settings;
  read_addresses(given, settings);
  if (given.has("socket") && (settings.socket_path = given.text("socket")).empty())
    option_values::reject("socket", "the path is empty");
  if (given.has("transport"))
    settings.transport =
        static_cast<transport_choice>(given.choice("transport", {"auto", "tcp", "rdma"}));
  if (given.has("listen-port"))
    settings.listen_port = static_cast<std::uint16_t>(given.number("listen-port", UINT16_MAX));
  if (given.has("connect-timeout"))
    settings.connect_timeout = std::chrono::milliseconds{given.number("connect-timeout", day_ms)};
  if (given.has("rdma-memory"))
    settings.rdma_memory_bytes = std::size_t{given.number("rdma-memory", 1U << 20)} << 20;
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
