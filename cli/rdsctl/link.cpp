#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"
#include "cli/rdsctl/commands.hpp"
#include "cli/rdsctl/sections.hpp"

#include <fmt/core.h>

#include <charconv>
#include <thread>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;
using control::verb;

constexpr std::string_view link_help = R"(Usage: rdsctl link list [--json]
       rdsctl link drain|probe [--timeout SECONDS] TARGET
       rdsctl link disable|enable TARGET

Shows and steers the links to peers. None of this loses a datagram.

  list      show rails, each peer's redundancy, and links that are up or down
  drain     move connections to other links, and wait until they have left;
            the links stay up, and are used if no other works
  disable   close the links, and neither dial nor accept them
  enable    undo drain or disable, and end any damping
  probe     send a probe on each link, and show its round trip

TARGET is a link's ID, or an address: one of this node's or of a peer's, for all
of its links now and later. A restart of rdsd enables everything.

      --json              print one JSON document instead of tables
      --timeout SECONDS   how long to wait, or 0 for ever (default: 5)

Example, before work on the card that has 192.0.2.1:
  rdsctl link drain 192.0.2.1
)";

std::string name_of(const json& link) {
  return fmt::format("link {} ({}, {} to {})", cell(link, "id"), cell(link, "transport"),
                     cell(link, "local_rail"), cell(link, "peer"));
}

std::string kernel_excuse(const json& link) {
  return name_of(link) + " goes to a kernel, so it can be disabled, but not drained or probed";
}

/// The links that an operand names.
class target {
public:
  explicit target(std::string text) : text_(std::move(text)) {
    const auto* end = text_.data() + text_.size();
    if (const auto read = std::from_chars(text_.data(), end, id_);
        read.ec == std::errc{} && read.ptr == end && id_ != 0)
      return;
    const auto parsed = ip_address::parse(text_);
    if (!parsed || !parsed->is_unicast())
      throw usage_error{fmt::format("'{}' is neither a link's ID nor a numeric address", text_)};
    id_ = 0;
    address_ = *parsed;
  }

  void send(verb what) const {
    if (value_of(control::steer_links(what, id_, address_)) != 0)
      return;
    for (const auto& link : among(fetch_status().at("links")))
      if (goes_to_kernel(link))
        throw std::runtime_error{kernel_excuse(link)};
    throw std::runtime_error{fmt::format(
        "no {} {}", id_ != 0 ? "link has the ID" : "rail or link has the address", text_)};
  }

  json among(const json& links) const {
    const auto address = to_string(address_);
    auto found = json::array();
    for (const auto& link : links)
      if (link.at("id") == id_ || link.at("local_rail") == address || link.at("peer") == address)
        found.push_back(link);
    return found;
  }

private:
  std::string text_;
  std::uint64_t id_ = 0;
  ip_address address_;
};

int list(const command_line& given) {
  given.limit_operands(0);
  const auto status = fetch_status();
  json part;
  for (const char* key : {"rails", "peers", "links", "links_down"})
    part[key] = status.at(key);
  constexpr bool ascii_only = true;
  print(given.has("json") ? part.dump(2, ' ', ascii_only) + '\n' : link_sections(status).substr(1));
  return 0;
}

int drain(const target& links, const deadline& limit) {
  links.send(verb::drain_links);
  for (;; std::this_thread::sleep_for(5ms)) {
    const auto up = links.among(fetch_status().at("links"));
    const auto busy = std::find_if(up.begin(), up.end(),
                                   [](const json& link) { return link.at("connections") != 0; });
    if (busy == up.end()) {
      print(fmt::format("drained {}\n", count_text(up.size(), "link")));
      return 0;
    }
    if (limit.has_passed())
      throw std::runtime_error{
          fmt::format("{} still carries {}, which will leave once another link can take over",
                      name_of(*busy), count_text(busy->at("connections"), "connection"))};
  }
}

int probe(const target& links, const deadline& limit) {
  const auto before = fetch_status();
  links.send(verb::probe_links);
  std::map<json, json> awaited;
  for (const auto& link : links.among(before.at("links")))
    if (goes_to_kernel(link))
      notice(kernel_excuse(link));
    else
      awaited[link.at("id")] = link;
  auto failures = links.among(before.at("links_down"));
  for (; !awaited.empty() && !limit.has_passed(); std::this_thread::sleep_for(2ms)) {
    const auto now = fetch_status();
    for (const auto& link : links.among(now.at("links_down")))
      if (awaited.erase(link.at("id")) != 0)
        failures.push_back(link);
    for (const auto& link : links.among(now.at("links"))) {
      const auto found = awaited.find(link.at("id"));
      if (found == awaited.end() || link.at("round_trip_us").is_null() ||
          (link.at("probes_answered") == found->second.at("probes_answered") &&
           link.at("local") == found->second.at("local")))
        continue;
      print(fmt::format("{}: answered in {} us\n", name_of(link), cell(link, "round_trip_us")));
      awaited.erase(found);
    }
  }
  for (const auto& link : failures) {
    const auto reason = cell(link, "last_down_reason");
    notice(name_of(link) + " is down: " + (reason.empty() ? cell(link, "last_error") : reason));
  }
  for (const auto& [id, link] : awaited)
    notice(fmt::format("{} did not answer within {} s", name_of(link), limit.length_seconds()));
  return failures.empty() && awaited.empty() ? 0 : 1;
}

int set_mode(const target& links, verb what) {
  links.send(what);
  const auto status = fetch_status();
  const auto count =
      links.among(status.at("links")).size() + links.among(status.at("links_down")).size();
  print(fmt::format("{} {}\n", what == verb::enable_links ? "enabled" : "disabled",
                    count_text(count, "link")));
  return 0;
}

} // namespace

int link_command(const std::vector<std::string>& arguments) {
  const auto rest = arguments.begin() + (arguments.empty() ? 0 : 1);
  const command_line first{{arguments.begin(), rest}, {link_help}};
  const auto& action = first.first_operand("the action (list, drain, disable, enable or probe)");
  if (action == "list")
    return list({{rest, arguments.end()}, {link_help, {"json"}}});
  const bool waits = action == "drain" || action == "probe";
  if (!waits && action != "disable" && action != "enable")
    throw usage_error{fmt::format("there is no action '{}'", action)};
  const command_line given{{rest, arguments.end()},
                           waits ? syntax{link_help, {}, {"timeout"}} : syntax{link_help}};
  given.limit_operands(1);
  const target links{given.first_operand("TARGET")};
  if (!waits)
    return set_mode(links, action == "enable" ? verb::enable_links : verb::disable_links);
  const deadline limit{given.seconds("timeout").value_or(5s)};
  return action == "drain" ? drain(links, limit) : probe(links, limit);
}

} // namespace rdsd::cli
