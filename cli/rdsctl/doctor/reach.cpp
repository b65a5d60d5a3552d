#include "cli/rdsctl/doctor/reach.hpp"

#include "api/base/unique_fd.hpp"
#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/rdsctl/doctor/host_facts.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace rdsd::cli::doctor {
namespace {

/// A refused ping makes no descriptor readable.
constexpr int look_again_ms = 50;

/// Fetched once, by the first trial that needs it.
using shared_status = std::optional<result<std::string>>;

result<std::string> fetch_brief_status() {
  const auto asked = control::ask_for_brief_status();
  return asked ? control::take_status(*asked) : asked.error();
}

class ping_trial {
public:
  static constexpr short awaited = POLLIN;

  ping_trial(const named_host& host, host_attempt& attempt) {
    attempt.was_pinged = true;
    socket_.set_linger(std::chrono::seconds{0});
    node_ = bind_and_connect(socket_, {}, host.endpoints);
    attempt.address = node_.address();
    socket_.send({});
  }

  int fd() const { return socket_.fd(); }

  bool has_succeeded() {
    while (const auto answer = socket_.try_receive({}))
      if (answer->from == node_)
        return true;
    static_cast<void>(socket_.flush(std::chrono::seconds{0})); // It throws a refusal's reason.
    return false;
  }

  std::string give_up(shared_status& status) {
    if (!status)
      status = fetch_brief_status();
    auto why = why_silent(*status, socket_, node_);
    if (*status) // A ping that is cut off by the close would count as a lost datagram.
      socket_.cancel(node_);
    return why;
  }

private:
  rds::socket socket_;
  rds::endpoint node_;
};

class connect_trial {
public:
  static constexpr short awaited = POLLOUT;

  connect_trial(const named_host& host, host_attempt& /*attempt*/) {
    const auto to = host.endpoints.front().with_port(rds_tcp_port);
    socket_.reset(socket(to.data()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket_ || (connect(fd(), to.data(), to.size()) != 0 && errno != EINPROGRESS))
      throw_failure(system_failure("cannot connect"));
  }

  int fd() const { return socket_.get(); }

  bool has_succeeded() const {
    if (pollfd ended{fd(), POLLOUT, 0}; poll(&ended, 1, 0) <= 0)
      return false;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0)
      throw_failure(system_failure("cannot connect", error));
    return true;
  }

  static std::string give_up(shared_status& /*status*/) {
    return "it does not answer on its TCP port";
  }

private:
  unique_fd socket_;
};

template <class Trial>
std::vector<host_attempt> try_all(const std::vector<named_host>& hosts,
                                  std::chrono::milliseconds patience) {
  using clock = std::chrono::steady_clock;
  std::vector<host_attempt> attempts(hosts.size());
  std::vector<std::optional<Trial>> trials(hosts.size());
  std::vector<clock::time_point> began(hosts.size());
  shared_status status;
  // Returns whether the trial goes on.
  const auto advance = [&](std::size_t i, bool is_last) {
    try {
      if (began[i] == clock::time_point{}) {
        trials[i].emplace(hosts[i], attempts[i]);
        began[i] = clock::now();
      }
      if (trials[i]->has_succeeded())
        attempts[i].round_trip =
            std::chrono::ceil<std::chrono::microseconds>(clock::now() - began[i]);
      else if (is_last)
        attempts[i].error = trials[i]->give_up(status);
      else
        return true;
    } catch (const rds::error& problem) {
      attempts[i].error = problem.what();
    }
    trials[i].reset();
    return false;
  };
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    attempts[i] = hosts[i].attempt;
    if (!hosts[i].endpoints.empty())
      advance(i, false);
  }
  for (const deadline end{patience};;) {
    const bool is_last = end.has_passed();
    std::vector<pollfd> waiting;
    for (std::size_t i = 0; i < hosts.size(); ++i)
      if (trials[i] && advance(i, is_last))
        waiting.push_back({trials[i]->fd(), Trial::awaited, 0});
    if (waiting.empty())
      return attempts;
    poll(waiting.data(), waiting.size(), look_again_ms);
  }
}

} // namespace

std::vector<named_host> resolve_hosts(const std::vector<std::string>& names) {
  std::vector<named_host> hosts;
  hosts.reserve(names.size());
  for (const auto& name : names) {
    auto& host = hosts.emplace_back(named_host{{name}});
    try {
      host.endpoints = resolve(name, port_rule::forbidden);
      host.attempt.address = host.endpoints.front().address();
    } catch (const rds::error& problem) {
      host.attempt.error = problem.what();
    }
  }
  return hosts;
}

std::vector<host_attempt> ping_hosts(const std::vector<named_host>& hosts,
                                     std::chrono::milliseconds patience) {
  return try_all<ping_trial>(hosts, patience);
}

std::vector<host_attempt> connect_to_hosts(const std::vector<named_host>& hosts,
                                           std::chrono::milliseconds patience) {
  return try_all<connect_trial>(hosts, patience);
}

} // namespace rdsd::cli::doctor
