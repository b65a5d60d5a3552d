#pragma once

#include "api/base/address.hpp"
#include "api/base/result.hpp"
#include "api/control/daemon_connection.hpp"
#include "api/control/protocol.hpp"

#include <cstdint>
#include <optional>
#include <string>

/// What the tools ask of the daemon, beyond the public socket interface. Each call finds the daemon
/// as the library does, and fails with ENETDOWN if none answers.
namespace rdsd::control {

/// Succeeds if a daemon answers.
result<> check_daemon();

/// The node's state as a JSON document.
result<std::string> fetch_status();

/// The same in two steps and in brief, for a tool that must not hang with a frozen daemon. Once the
/// connection polls readable, taking the status does not wait.
result<daemon_connection> ask_for_brief_status();
result<std::string> take_status(const daemon_connection& asked);

/// Where a keeper holds sockets, if one does at a path at which a daemon is looked for.
std::optional<std::string> find_kept_path();

/// Breaks the links to `peer`, or to every peer. Returns how many there were.
result<std::uint32_t> reset_links(const std::optional<ip_address>& peer);

/// Sends one of the verbs about links, for the link `id` or with 0 for `address`. Returns how many
/// links and rails it applied to.
result<std::uint32_t> steer_links(verb what, std::uint64_t id, const ip_address& address);

struct reload_report {
  std::string summary;
  std::uint32_t links_closed = 0;
};

/// Has the daemon reread its settings. Returns once they are in force, or with why it has not.
result<reload_report> reload();

/// Gives the management agent a request, and returns its reply. Both are JSON.
result<std::string> manage(std::string_view body);

/// Ends the daemon, if there is one, and its keepers, at once. All sockets hang up, and what has no
/// outcome is lost. Returns when they have gone; fails with ENETDOWN if there was nothing to end.
result<> shut_down();

} // namespace rdsd::control
