#include "api/control/admin.hpp"

#include "api/control/daemon_connection.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"

#include <poll.h>

#include <csignal>
#include <thread>

namespace rdsd::control {
namespace {

/// An operator would rather hear that the daemon hangs than hang with it.
constexpr std::chrono::seconds patience{20};
/// How long a daemon that is told to stop may stay silent before it is killed.
constexpr std::chrono::seconds stop_patience{3};

result<daemon_connection> reach_daemon(std::chrono::seconds longest_wait) {
  auto daemon = daemon_connection::open({}, longest_wait);
  if (!daemon && daemon.error().code == ENETDOWN)
    if (const auto path = find_kept_path())
      return failure{ENETDOWN, "the rdsd at " + *path +
                                   " is away, and a keeper holds its sockets for the next one"};
  return daemon;
}

result<answer> ask(const request& question, std::string_view body = {}) {
  auto daemon = reach_daemon(patience);
  return daemon ? std::move(*daemon).ask_last(question, -1, body) : daemon.error();
}

result<std::string> read_status(const result<answer>& got) {
  if (!got)
    return got.error();
  std::string json(got->content.count, '\0');
  for (std::size_t done = 0; done < json.size();) {
    const auto more =
        pread(got->attached[0].get(), &json[done], json.size() - done, static_cast<off_t>(done));
    if (more <= 0)
      return system_failure("cannot read the status", more == 0 ? EIO : errno);
    done += static_cast<std::size_t>(more);
  }
  return json;
}

/// Until the process at the other end has closed it.
result<> await_end(int connection) {
  std::byte ignored{};
  while (recv(connection, &ignored, 1, 0) < 0 && errno != ECONNRESET)
    if (errno != EINTR)
      return failure{ETIMEDOUT, "a process of the node does not exit"};
  return {};
}

result<> end_daemon(const daemon_connection& daemon) {
  const auto told = daemon.ask({.what = verb::stop});
  if (!told && told.error().code != ENETDOWN)
    return told.error();
  if (told && await_end(daemon.fd()))
    return {};
  // While the connection stands, the pid is still the daemon's.
  pollfd hang_up{daemon.fd(), 0, 0};
  const auto pid = peer_of(daemon.fd()).pid;
  if (poll(&hang_up, 1, 0) == 0 && pid > 0 && kill(pid, SIGKILL) != 0)
    return system_failure("rdsd does not answer, and cannot be killed");
  return await_end(daemon.fd());
}

/// Returns whether there was anything to end.
result<bool> shut_down_at(const std::string& path) {
  const auto daemon = daemon_connection::open(path, stop_patience);
  if (daemon)
    if (const auto ended = end_daemon(*daemon); !ended)
      return ended.error();
  const auto keepers = keeper::connect_all(path, patience);
  for (const auto& each : keepers) {
    keeper::tell(each.connection.get(), {.what = keeper::verb::quit});
    if (const auto ended = await_end(each.connection.get()); !ended)
      return ended.error();
  }
  return daemon || !keepers.empty();
}

} // namespace

result<> check_daemon() {
  const auto daemon = daemon_connection::open({}, patience);
  return daemon ? result<>{} : daemon.error();
}

result<std::string> fetch_status() {
  return read_status(ask({.what = verb::status}));
}

result<daemon_connection> ask_for_brief_status() {
  auto daemon = reach_daemon(std::chrono::seconds{1});
  if (!daemon)
    return daemon;
  if (const auto sent = daemon->send_request({.what = verb::status, .cookie = status_is_brief});
      !sent)
    return sent.error();
  return daemon;
}

result<std::string> take_status(const daemon_connection& asked) {
  return read_status(asked.take_answer(verb::status));
}

std::optional<std::string> find_kept_path() {
  for (const auto& path : socket_candidates())
    if (keeper::is_present(path))
      return path;
  return std::nullopt;
}

result<std::uint32_t> reset_links(const std::optional<ip_address>& peer) {
  return steer_links(verb::reset_links, 0, peer.value_or(ip_address{}));
}

result<std::uint32_t> steer_links(verb what, std::uint64_t id, const ip_address& address) {
  const auto got = ask({.what = what, .cookie = id, .address = address});
  if (!got)
    return got.error();
  return got->content.count;
}

result<reload_report> reload() {
  auto got = ask({.what = verb::reload});
  // The daemon does not wait for a slow name service, so we do, for half a minute.
  for (int tries = 0; !got && got.error().code == EINPROGRESS && tries < 300; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    got = ask({.what = verb::reload});
  }
  if (!got)
    return got.error();
  return reload_report{got->content.text.data(), got->content.count};
}

result<std::string> manage(std::string_view body) {
  return read_status(ask({.what = verb::manage}, body));
}

result<> shut_down() {
  for (const auto& path : socket_candidates()) {
    const auto found = shut_down_at(path);
    if (!found || *found)
      return found ? result<>{} : found.error();
  }
  return check_daemon();
}

} // namespace rdsd::control
