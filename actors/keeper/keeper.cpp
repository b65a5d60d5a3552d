#include "actors/keeper/keeper.hpp"

#include "actors/keeper/kept_socket.hpp"
#include "api/channel/mapping.hpp"
#include "api/channel/notices.hpp"
#include "api/channel/token_gate.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <filesystem>

namespace rdsd {
namespace {

using keeper_verb = control::keeper::verb;
using clock = std::chrono::steady_clock;

constexpr std::size_t max_callers = 8;
/// Descriptors that are not a socket's.
constexpr std::size_t own_descriptors = max_callers + 12;

class keeper {
public:
  void run() {
    listen(listener_.get(), SOMAXCONN); // Callers now learn of this process, not of its parent.
    while (!quit_ && (daemon_ || !held_.sockets.empty())) {
      // Further callers wait in the listener's queue. Any of them may be the next daemon.
      const bool has_room = callers_.size() < max_callers;
      std::vector<pollfd> watched{{has_room ? listener_.get() : -1, POLLIN, 0},
                                  {daemon_.get(), POLLIN, 0}};
      for (const auto& each : callers_)
        watched.push_back({each.get(), POLLIN, 0});
      if (!daemon_)
        for (const auto& [id, each] : held_.sockets)
          watched.push_back({lingering_.contains(id) ? -1 : each->node_end.get(), 0, 0});
      poll(watched.data(), watched.size(), lingering_.empty() ? -1 : 250);

      hear_daemon();
      if (unique_fd caller{has_room ? accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)
                                    : -1};
          caller && is_trusted(caller))
        callers_.push_back(std::move(caller));
      for (auto& each : callers_)
        hear_caller(each);
      std::erase_if(callers_, [](const unique_fd& each) { return !each; });
      if (!daemon_)
        drop_finished_sockets();
    }
  }

private:
  /// The folder keeps others out already, unless somebody has opened it up.
  static bool is_trusted(const unique_fd& caller) {
    const auto user = control::peer_of(caller.get()).uid;
    return user == 0 || user == geteuid();
  }

  void hear_daemon() {
    while (daemon_) {
      control::descriptors attached;
      const auto said = control::keeper::hear(daemon_.get(), attached, MSG_DONTWAIT);
      if (said) {
        held_.take(*said, std::move(attached));
      } else if (said.error().code == EAGAIN) {
        return;
      } else {
        daemon_.reset();
        tell_clients_of_absence();
      }
    }
  }

  void hear_caller(unique_fd& caller) {
    control::descriptors ignored;
    const auto said = control::keeper::hear(caller.get(), ignored, MSG_DONTWAIT);
    if (!said && said.error().code == EAGAIN)
      return;
    if (said && said->what == keeper_verb::quit) {
      quit_ = true;
      return;
    }
    if (said && said->what == keeper_verb::hand_over) {
      hear_daemon(); // The caller has the daemon's lock, so these are its predecessor's last words.
      if (hand_over(caller.get())) {
        daemon_.reset(caller.release());
        lingering_.clear();
      }
    }
    caller.reset();
  }

  bool hand_over(int successor) const {
    using control::keeper::tell;
    if (held_.journal &&
        tell(successor, {keeper_verb::hold_journal}, {held_.journal.get(), -1}) != 0)
      return false;
    for (const auto& [id, each] : held_.sockets)
      if (each->send_all(successor, id) != 0)
        return false;
    return tell(successor, {.what = keeper_verb::handed_over, .capacity = keeper_capacity()}) == 0;
  }

  void tell_clients_of_absence() const {
    for (const auto& [id, each] : held_.sockets) {
      const auto memory = channel::mapping::open(each->channel.get());
      if (!memory)
        continue;
      auto& state = (*memory)->state();
      const auto signal = [&end = each->events_node_end] { send_token(end); };
      // Should we die too, the client finds out when it next rings.
      state.doorbell = static_cast<std::uint32_t>(clock::now().time_since_epoch().count()) | 1U;
      if (channel::post_absence(state)) {
        channel::repair_token(state.send.event_token, signal);
        channel::raise_token(state.send.event_token, signal);
      }
    }
  }

  /// A closed socket is kept for as long as a daemon would still send for it.
  void drop_finished_sockets() {
    std::vector<pollfd> ends;
    ends.reserve(held_.sockets.size());
    for (const auto& [id, each] : held_.sockets)
      ends.push_back({each->node_end.get(), 0, 0});
    poll(ends.data(), ends.size(), 0);
    auto end = ends.begin();
    for (const auto& [id, each] : held_.sockets)
      if (end++->revents != 0 && lingering_.try_emplace(id).second) {
        lingering_[id] = clock::now() + linger_of(*each);
        each->close_events();
      }
    std::erase_if(lingering_, [this](const auto& entry) {
      return entry.second <= clock::now() && held_.sockets.erase(entry.first) != 0;
    });
  }

  static std::chrono::seconds linger_of(const kept_socket& socket) {
    const auto memory = channel::mapping::open(socket.channel.get());
    if (!memory) // It is of a later format.
      return std::chrono::seconds{channel::default_linger_seconds};
    const auto& state = (*memory)->state();
    const bool has_work = state.send.sent_count != state.send.resolved_count;
    return std::chrono::seconds{has_work ? state.linger_seconds.load() : 0};
  }

  unique_fd listener_{keeper_listener_fd};
  unique_fd daemon_{keeper_daemon_fd};
  std::vector<unique_fd> callers_;
  holdings held_;
  /// Without a daemon: sockets whose client has gone, and when they are dropped.
  std::map<socket_id, clock::time_point> lingering_;
  bool quit_ = false;
};

} // namespace

std::size_t keeper_capacity() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto spare = std::max<std::size_t>(limit.rlim_cur, own_descriptors) - own_descriptors;
  return std::max<std::size_t>(1, spare / kept_socket::max_descriptors);
}

void run_keeper(const std::string& socket_path) {
  prctl(PR_SET_NAME, keeper_name);
  linger_guard::enable();
  keeper only;
  only.run();
  std::error_code ignored;
  std::filesystem::remove(socket_path, ignored);
  std::filesystem::remove(std::filesystem::path{socket_path}.parent_path(), ignored);
}

} // namespace rdsd
