#include "cli/rdsctl/remote_node.hpp"

#include "api/control/asking.hpp"
#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/common/watchdog.hpp"
#include "transport/security/management_call.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace rdsd::cli {
namespace {

constexpr const char* management_key_variable = "RDSD_MANAGEMENT_KEY_FILE";

std::optional<cluster_key> management_secret(const command_line& given) {
  auto path = given.text("key-file");
  if (const char* named = std::getenv(management_key_variable);
      !path && named != nullptr && *named != '\0')
    path = named;
  if (!path)
    return std::nullopt;
  if (parse_keys(*path)) // An error about the file would show it.
    throw usage_error{"that looks like a key: give the path of a file that holds it"};
  const auto read = read_key_file(*path);
  const auto keys = read ? management_keys::of(*read) : read.error();
  if (!keys)
    throw remote_error{"bad_key_file", keys.error().text};
  return (*keys)->secrets().front();
}

remote_error error_for(management_wire::refusal why, const std::string& node, bool was_sent) {
  using enum management_wire::refusal;
  switch (why) {
  case off:
    return {"off", "remote management is off at " + node + ": it has no management-key-file",
            was_sent};
  case wrong_key:
    return {"wrong_key", node + " does not take this management key"};
  case key_needed:
    return {"key_needed",
            fmt::format("{} wants its management key for that: give --key-file, or set {}", node,
                        management_key_variable)};
  case stale:
    return {"stale", node + " has restarted or lost track of the request; try again", was_sent};
  case malformed:
  case fault:
    break;
  }
  return {"fault", "the exchange with " + node + " has failed", was_sent};
}

remote_error error_for(const service_header& answer, const std::string& node) {
  if (answer.status == answer_status::wrong_version)
    return {"bad_version", fmt::format("{} speaks version {} of this service, and not rdsctl's",
                                       node, answer.version)};
  if (answer.status == answer_status::too_large)
    return {"too_large", "the request is too large for " + node};
  return {"unsupported", node + " does not have this service"};
}

} // namespace

remote_node::remote_node(const command_line& given)
    : timeout_(given.seconds("timeout").value_or(std::chrono::seconds{5})),
      secret_(management_secret(given)) {
  const auto hosts = resolve(given.text("node").value_or(""), port_rule::forbidden);
  const auto from = given.text("from");
  const auto sources = from ? resolve(*from, port_rule::optional) : std::vector<rds::endpoint>{};
  const watchdog guard{timeout_};
  socket_.emplace().set_linger(std::chrono::seconds{1});
  where_ = bind_and_connect(*socket_, sources, hosts);
  address_ = value_of(ip_address::parse(where_.address()));
}

std::string remote_node::ask(service_kind service, std::uint8_t version, std::string request,
                             std::chrono::milliseconds longer) {
  using clock = std::chrono::steady_clock;
  const auto node = "the node at " + to_string(address_);
  auto call = management_call::begin(static_cast<std::uint8_t>(service), address_, secret_,
                                     std::move(request));
  if (!call)
    throw remote_error{call.error().code == EMSGSIZE ? "too_large" : "fault", call.error().text};
  for (;;) {
    const bool was_sent = call->has_ticket();
    const auto answer = control::ask(
        socket_->fd(), address_, service, version, management_wire::as_bytes(call->question()),
        timeout_.count() == 0 ? clock::time_point::max() : clock::now() + timeout_ + longer);
    if (!answer) {
      const auto& [code, text] = answer.error();
      if (code == ETIMEDOUT)
        throw remote_error{"timed_out", text + ": " + why_silent(*socket_, where_), was_sent};
      if (code == EBUSY)
        throw remote_error{"busy", text, was_sent};
      throw remote_error{code == ECONNREFUSED ? "unsupported" : "unreachable", text, was_sent};
    }
    if (answer->header.status != answer_status::answered)
      throw error_for(answer->header, node);
    switch (call->take(management_wire::as_text(answer->body))) {
    case management_call::state::going:
      break;
    case management_call::state::replied:
      return std::move(call->reply());
    case management_call::state::refused:
      throw error_for(call->refusal(), node, was_sent);
    case management_call::state::forged:
      throw remote_error{"bad_answer", "an answer from " + node + " is damaged or forged",
                         was_sent};
    }
  }
}

} // namespace rdsd::cli
