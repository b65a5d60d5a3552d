#include "api/client/names/name_askers.hpp"

#include "api/client/embedding.hpp"
#include "api/client/patience.hpp"
#include "api/control/asking.hpp"

#include <rdsd/rds.h>

#include <climits>

namespace rdsd::client {
namespace {

using lookup_time = control::name_asker::time_point;

/// The daemon's own deadline for SIDR ends a lookup, unless the daemon is this late.
constexpr std::chrono::milliseconds daemon_replies_within{500};

int milliseconds_until(lookup_time until) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - control::library_time());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

failure last_library_failure() {
  const int code = errno;
  return {code, rds_last_error()};
}

failure lookup_interrupted() {
  return {EINTR, "interrupted while waiting for an answer"};
}

result<control::answer> ask_one_daemon(const std::string& path, const control::request& question,
                                       int shown, std::string_view body, lookup_time until) {
  const auto daemon = control::daemon_connection::open(path);
  if (!daemon)
    return daemon.error();
  if (const auto sent = daemon->send_request(question, shown, body); !sent)
    return sent.error();
  // A driven node works only while the answer is taken, and a simulated one in `poll` too.
  if (control::is_simulated() || !daemon->embedded() || daemon->embedded()->driver() == nullptr) {
    pollfd reply{daemon->fd(), POLLIN, 0};
    const int ready = poll(&reply, 1, milliseconds_until(until));
    if (ready < 0)
      return lookup_interrupted();
    if (ready == 0)
      return failure{ETIMEDOUT, "the rdsd at " + daemon->path() + " does not answer"};
  }
  return daemon->take_answer(question.what);
}

bool is_successor_awaited(const std::string& path) {
  if (control::is_simulated())
    return false;
  return path.empty()
             ? std::ranges::any_of(control::socket_candidates(), control::keeper::is_present)
             : control::keeper::is_present(path);
}

} // namespace

private_asker::~private_asker() {
  for (const auto& [address, fd] : sockets_)
    rds_close(fd);
}

result<name_answer> private_asker::ask(const ip_address& host, const std::string& name,
                                       time_point until) {
  const auto fd = socket_for(host, until);
  if (!fd)
    return fd.error();
  return uses_sidr_ ? ask_over_sidr(*fd, host, name, until) : ask_over_link(*fd, host, name, until);
}

result<> private_asker::pause(time_point until) {
  // Waiting on a socket keeps a driven node working.
  if (sockets_.empty())
    return {};
  const auto heard = control::next_answer(sockets_.begin()->second, {}, until);
  return heard || heard.error().code == ETIMEDOUT ? result<>{} : heard.error();
}

result<int> private_asker::socket_for(const ip_address& host, time_point until) {
  if (origin_.source && origin_.source->is_v4() != host.is_v4())
    return failure{EAFNOSUPPORT, "the socket cannot reach " + to_string(host) +
                                     ": one is IPv4 and the other IPv6"};
  // Opening a socket has no deadline, so this also finds out that the daemon is there.
  const auto best = ask_own_node({.what = control::verb::source_for, .address = host}, -1, {},
                                 until + daemon_replies_within);
  const bool is_chosen = origin_.source && !origin_.source->is_wildcard();
  if (!best && (!is_chosen || best.error().code == ETIMEDOUT || best.error().code == EINTR))
    return best.error();
  const auto source = is_chosen ? *origin_.source : best->content.address;
  if (const auto known = sockets_.find(source); known != sockets_.end())
    return known->second;
  const int fd = rdsd_private_socket(origin_.daemon_path, SOCK_CLOEXEC);
  if (fd < 0)
    return last_library_failure();
  if (const auto prepared = prepare(fd, source); !prepared) {
    rds_close(fd);
    return prepared.error();
  }
  return sockets_[source] = fd;
}

result<> private_asker::prepare(int fd, const ip_address& source) const {
  const linger briefly{1, 1}; // So that a question that is given up gets its outcome.
  const auto name = endpoint{source}.to_socket_address();
  const auto& partition = origin_.partition;
  if (rds_setsockopt(fd, SOL_SOCKET, SO_LINGER, &briefly, sizeof briefly) != 0 ||
      rds_setsockopt(fd, SOL_RDS, RDSD_PARTITION, partition.data(),
                     static_cast<socklen_t>(partition.size())) != 0 ||
      rds_bind(fd, name.get(), name.length) != 0)
    return last_library_failure();
  return {};
}

result<name_answer> private_asker::ask_over_link(int fd, const ip_address& host,
                                                 const std::string& name, time_point until) const {
  const auto got =
      control::ask(fd, host, service_kind::names, names_version, encode_query({name}), until);
  if (got)
    return control::name_answer_in(got->header, got->body, host);
  if (got.error().code == ECONNREFUSED)
    return failure{EOPNOTSUPP, got.error().text};
  if (got.error().code == EBUSY)
    return failure{ETIMEDOUT, got.error().text};
  if (got.error().code != ETIMEDOUT)
    return got.error();
  const auto node = endpoint{host, service_port}.to_socket_address();
  rds_backlog figures{};
  rds_get_backlog(fd, node.get(), node.length, &figures);
  if (figures.acknowledged != 0)
    return failure{ETIMEDOUT, to_string(host) + " takes the question and does not answer, as a "
                                                "kernel's RDS or an overloaded node would"};
  return got.error();
}

result<name_answer> private_asker::ask_over_sidr(int fd, const ip_address& host,
                                                 const std::string& name, time_point until) const {
  const auto got = ask_own_node({.what = control::verb::resolve_over_sidr,
                                 .cookie = static_cast<std::uint64_t>(milliseconds_until(until)),
                                 .address = host},
                                fd, name, until + daemon_replies_within);
  if (!got)
    return got.error();
  return parse_name_answer(std::as_bytes(std::span{got->content.text}), host);
}

result<control::answer> private_asker::ask_own_node(const control::request& question, int shown,
                                                    std::string_view body, time_point until) const {
  for (;;) {
    auto got = ask_one_daemon(origin_.daemon_path, question, shown, body, until);
    if (got || got.error().code != ENETDOWN || !is_successor_awaited(origin_.daemon_path))
      return got;
    if (now() >= until)
      return failure{ETIMEDOUT, "this node's daemon is away"};
    if (poll(nullptr, 0, retry_ms) < 0)
      return lookup_interrupted();
  }
}

} // namespace rdsd::client
