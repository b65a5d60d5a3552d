#include "api/control/daemon_connection.hpp"

#include "api/control/discovery.hpp"
#include "api/control/simulation.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <filesystem>

namespace rdsd::control {
namespace {

result<unique_fd> connect_to(const std::string& path, std::chrono::seconds patience) {
  const auto name = unix_address(path);
  if (!name)
    return failure{ENETDOWN, name.error().text};
  unique_fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  if (!socket)
    return system_failure("cannot connect to rdsd");
  if (patience.count() != 0)
    for (const timeval limit{patience.count(), 0}; const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit);
  while (connect(socket.get(), reinterpret_cast<const sockaddr*>(&*name), sizeof *name) != 0)
    if (errno != EINTR)
      return errno == EACCES || errno == EPERM
                 ? system_failure("cannot connect to the rdsd at " + path, EACCES)
                 : failure{ENETDOWN, system_failure("no rdsd answers at " + path).text};
  return socket;
}

/// So that it still leads there after the process has changed its folder.
std::string anchored(std::string path) {
  std::error_code failed;
  auto absolute = std::filesystem::absolute(path, failed).string();
  return failed || !unix_address(absolute) ? std::move(path) : std::move(absolute);
}

int drive_until_readable(node_driver& driver, int fd) {
  const auto is_readable = [fd] {
    pollfd entry{fd, POLLIN, 0};
    return poll(&entry, 1, 0) > 0;
  };
  int error = EINTR;
  while (error == EINTR)
    error = driver.run_until(is_readable, node_driver::clock::time_point::max());
  return error;
}

/// Whether `user` can be listening at `path` without the leave of that folder's owner.
bool could_be_squatting(const std::string& path, uid_t user) {
  struct stat folder{};
  const auto parent = std::filesystem::path{path}.replace_filename(".");
  return stat(parent.c_str(), &folder) != 0 ||
         ((folder.st_mode & S_IWOTH) != 0 && folder.st_uid != user);
}

std::size_t descriptors_due(verb what) {
  if (what == verb::open)
    return 2;
  return what == verb::share_channel || what == verb::share_events || what == verb::status ||
                 what == verb::kernel_info || what == verb::manage
             ? 1
             : 0;
}

} // namespace

result<sockaddr_un> unix_address(const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.size() >= sizeof name.sun_path)
    return failure{ENAMETOOLONG, "the socket path " + path + " is longer than " +
                                     std::to_string(sizeof name.sun_path - 1) + " bytes"};
  path.copy(name.sun_path, path.size());
  return name;
}

result<daemon_connection> daemon_connection::open(const std::string& path,
                                                  std::chrono::seconds patience) {
  if (const auto embedded = find_local_node(path)) {
    auto socket = embedded->connect();
    if (!socket)
      return socket.error();
    return daemon_connection{std::move(*socket), embedded->path(), embedded};
  }
  if (is_simulated())
    return failure{ENETDOWN, "cannot reach a daemon while there is a simulated cluster"};
  std::string complaints;
  for (auto& each : path.empty() ? socket_candidates() : std::vector{path}) {
    auto socket = connect_to(each, patience);
    if (socket)
      return daemon_connection{std::move(*socket), anchored(std::move(each))};
    if (socket.error().code != ENETDOWN)
      return socket.error();
    complaints.append(complaints.empty() ? "" : "; ").append(socket.error().text);
  }
  return failure{ENETDOWN, complaints};
}

result<> daemon_connection::check_owner(verb what, int shown) const {
  if (embedded_ || (what != verb::open && shown < 0))
    return {};
  const auto owner = peer_of(fd()).uid;
  const auto stranger = [&](std::string_view why) {
    return failure{EACCES, "will not use the rdsd at " + path_ + ": it is run by user " +
                               std::to_string(owner) + ", " + std::string{why}};
  };
  if (shown >= 0 && has_node_end(shown) && peer_of(shown).uid != owner)
    return stranger("and the socket is from another's");
  if (shown < 0 && owner != 0 && owner != geteuid() && owner != getuid() &&
      could_be_squatting(path_, owner))
    return stranger("in a folder where anybody could have started one");
  return {};
}

result<answer> daemon_connection::ask(const request& question, int shown,
                                      std::string_view body) const {
  const auto sent = send_request(question, shown, body);
  return sent ? take_answer(question.what) : sent.error();
}

result<> daemon_connection::send_request(const request& question, int shown,
                                         std::string_view body) const {
  if (auto trusted = check_owner(question.what, shown); !trusted)
    return trusted;
  if (body.size() > max_body_bytes)
    return failure{EMSGSIZE, "cannot ask rdsd: the request is larger than " +
                                 std::to_string(max_body_bytes >> 10) + " KiB"};
  byte_view message = std::as_bytes(std::span{&question, 1});
  std::string joined;
  if (!body.empty()) {
    joined.append(reinterpret_cast<const char*>(&question), sizeof question).append(body);
    message = std::as_bytes(std::span{joined});
  }
  // A daemon that turns us away may close before it has read this; its reason is still there.
  const int unsent = send_message(fd(), message, {shown, -1}, 0);
  if (unsent != 0 && unsent != EPIPE && unsent != ECONNRESET)
    return system_failure("cannot ask rdsd", unsent);
  return {};
}

result<answer> daemon_connection::take_answer(verb what) const {
  const auto gone = [this](std::string_view how) {
    return failure{ENETDOWN, "the rdsd at " + path_ + " " + std::string{how}};
  };
  if (auto* driver = embedded_ ? embedded_->driver() : nullptr;
      driver != nullptr && drive_until_readable(*driver, fd()) == EDEADLK)
    return failure{EDEADLK,
                   "the call would wait for ever: its simulated node is stopped or paused"};
  answer got;
  const auto buffer = std::as_writable_bytes(std::span{&got.content, 1});
  auto size = receive_message(fd(), buffer, got.attached, 0);
  if (!size && size.error().code == ECONNRESET)
    size = receive_message(fd(), buffer, got.attached, 0);
  if (!size && size.error().code == EAGAIN)
    return gone("does not answer");
  if (!size || *size == 0)
    return gone("has gone away");
  if (*size < sizeof got.content)
    return gone("does not speak this library's protocol");
  got.content.text.back() = '\0';
  if (got.content.error != 0)
    return failure{got.content.error, got.content.text.data()};
  if (const auto due = descriptors_due(what); due != 0 && !got.attached.at(due - 1))
    return system_failure("cannot take a descriptor from rdsd", EMFILE);
  return got;
}

result<answer> daemon_connection::ask_last(const request& question, int shown,
                                           std::string_view body) && {
  auto got = ask(question, shown, body);
  if (got)
    got->connection = std::move(socket_);
  return got;
}

result<answer> ask_daemon(const std::string& path, const request& question, int shown,
                          std::string_view body) {
  auto daemon = daemon_connection::open(path);
  return daemon ? std::move(*daemon).ask_last(question, shown, body) : daemon.error();
}

} // namespace rdsd::control
