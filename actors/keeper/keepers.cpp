#include "actors/keeper/keepers.hpp"

#include "actors/keeper/keeper.hpp"
#include "actors/os/allowances.hpp"
#include "actors/runtime/log.hpp"
#include "api/base/detached_process.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <random>

namespace rdsd {
namespace {

using namespace std::chrono_literals;
using keeper_verb = control::keeper::verb;

constexpr auto hand_over_patience = 10s;
constexpr int max_hand_over_rounds = 1000;
/// A keeper that takes nothing for this long while its queue is full is replaced.
constexpr timeval send_patience{1, 0};
/// Waking the shelf's thread for each socket would add a tenth to a large restart.
constexpr std::size_t shelved_at_once = 64;

/// The kernel gives out the lowest free numbers, so a high one means that many are in use.
std::uint64_t highest_descriptor_of(const kept_socket& socket) {
  return static_cast<std::uint64_t>(std::max(socket.channel.get(), socket.node_end.get()));
}

result<unique_fd> open_private_folder(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    return system_failure("cannot create " + path);
  unique_fd folder{open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat found{};
  if (!folder || fstat(folder.get(), &found) != 0)
    return system_failure("cannot open " + path);
  if (found.st_uid != geteuid() || (found.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return failure{EACCES, path + " is not a folder that only this user can enter"};
  return folder;
}

/// It gets its name only once it listens, or it could be taken for a dead keeper's and removed.
result<unique_fd> listen_as(int folder, const std::string& name) {
  unique_fd listener{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const auto hidden = "." + name;
  const auto address = control::keeper::address_in(folder, hidden);
  if (!listener ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 ||
      renameat(folder, hidden.c_str(), folder, name.c_str()) != 0)
    return system_failure("cannot listen for it");
  return listener;
}

result<pid_t> spawn_keeper(const std::string& socket_path, int listener, int connection) {
  static_assert(keeper_listener_fd == 3 && keeper_daemon_fd == 4);
  return start(detached_process{.program = "/proc/self/exe",
                                .arguments = {keeper_name, socket_path},
                                .descriptors = {listener, connection}});
}

} // namespace

keepers::keepers(rt::loop& home, std::string daemon_path, bool are_wanted)
    : home_(home), daemon_path_(std::move(daemon_path)), are_wanted_(are_wanted),
      mend_timer_(home, [this] { mend(); }) {
  if (are_wanted_)
    std::signal(SIGCHLD, SIG_IGN); // No keeper is waited for.
}

result<> keepers::take_over() {
  if (!are_wanted_)
    return {};
  if (const auto folder = open_private_folder(control::keeper::folder_of(daemon_path_));
      !folder && folder.error().code != ENOENT)
    return folder.error();
  // Only a keeper whose socket has no listener is dead. One that hangs up on us is asked again.
  for (int round = 0, left_out = 1; left_out != 0; ++round) {
    if (round == max_hand_over_rounds)
      return failure{EIO, "a keeper in " + control::keeper::folder_of(daemon_path_) +
                              " cannot be reached"};
    left_out = 0;
    for (auto& each : control::keeper::connect_all(daemon_path_, hand_over_patience)) {
      if (std::ranges::count(keepers_, each.name, &keeper::name) != 0)
        continue;
      const auto taken = take_from(std::move(each));
      if (!taken)
        return taken.error();
      left_out += *taken ? 0 : 1;
    }
    if (left_out != 0)
      usleep(1000);
  }
  if (held_.journal)
    mend();
  return {};
}

result<bool> keepers::take_from(control::keeper::found_keeper found) {
  const int connection = found.connection.get();
  control::keeper::tell(connection, {keeper_verb::hand_over});
  const auto limit = descriptor_limit();
  std::vector<std::shared_ptr<kept_socket>> unshelved;
  for (std::set<socket_id> its_sockets;;) {
    control::descriptors attached;
    const auto said = control::keeper::hear(connection, attached, 0);
    if (!said && said.error().code == EAGAIN)
      return failure{ETIMEDOUT,
                     "a keeper in " + control::keeper::folder_of(daemon_path_) +
                         " does not answer; continue it, or kill it to lose its sockets"};
    if (!said || said->what == keeper_verb::handed_over)
      shelve_channels(std::exchange(unshelved, {}));
    if (!said)
      return false;
    if (said->what == keeper_verb::handed_over) {
      const int pid = control::keeper::pid_of(daemon_path_, found.name);
      enlist(std::move(found.connection), pid, said->capacity, found.name).sockets =
          std::move(its_sockets);
      return true;
    }
    if (!attached.at(said->what == keeper_verb::hold_journal ? 0 : 1))
      return system_failure("cannot take the sockets over from their keeper", EMFILE);
    held_.take(*said, std::move(attached));
    if (said->what == keeper_verb::hold_socket) {
      its_sockets.insert(said->socket);
      const auto& taken = *unshelved.emplace_back(held_.sockets.at(said->socket));
      if (unshelved.size() == shelved_at_once ||
          highest_descriptor_of(taken) + shelved_at_once >= limit)
        shelve_channels(std::exchange(unshelved, {}));
    }
  }
}

void keepers::start_afresh(unique_fd journal) {
  while (!held_.sockets.empty())
    drop(held_.sockets.begin()->first);
  held_.journal = std::move(journal);
  for (auto& each : keepers_)
    check(each, control::keeper::tell(each.connection.get(), {keeper_verb::hold_journal},
                                      {held_.journal.get(), -1}));
  mend();
}

void keepers::hold(socket_id id, std::shared_ptr<kept_socket> socket) {
  held_.sockets[id] = std::move(socket);
  if (!place(id) || std::ranges::any_of(keepers_, &keeper::has_failed))
    mend();
  shelve_channels({held_.sockets.at(id)});
}

void keepers::shelve_channels(std::vector<std::shared_ptr<kept_socket>> sockets) {
  std::erase_if(sockets, [plenty = descriptor_limit() / 8](const auto& each) {
    return highest_descriptor_of(*each) < plenty;
  });
  if (!are_wanted_ || sockets.empty())
    return;
  std::vector<int> channels;
  channels.reserve(sockets.size());
  for (const auto& each : sockets)
    channels.push_back(each->channel.get());
  auto shelved = shelf_.put(channels);
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    sockets[i]->shelved_channel = std::move(shelved[i]);
    if (sockets[i]->shelved_channel)
      sockets[i]->channel.reset();
  }
}

void keepers::hold_events(socket_id id) {
  if (auto* holder = keeper_of(id))
    check(*holder, held_.sockets.at(id)->send_events(holder->connection.get(), id));
}

void keepers::drop(socket_id id) {
  if (is_detached_)
    return;
  held_.sockets.erase(id);
  if (auto* holder = keeper_of(id)) {
    holder->sockets.erase(id);
    if (!holder->has_failed)
      check(*holder, control::keeper::tell(holder->connection.get(),
                                           {.what = keeper_verb::drop, .socket = id}));
  }
}

std::vector<int> keepers::pids() const {
  std::vector<int> all;
  for (const auto& each : keepers_)
    if (!each.has_failed)
      all.push_back(each.pid);
  return all;
}

keepers::keeper& keepers::enlist(unique_fd connection, int pid, std::size_t capacity,
                                 std::string name) {
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &send_patience, sizeof send_patience);
  auto& added = keepers_.emplace_back();
  added.connection = std::move(connection);
  added.pid = pid;
  added.capacity = capacity;
  added.name = std::move(name);
  added.watch.emplace(home_, added.connection.get(), 0,
                      [this, &added](std::uint32_t /*events*/) { check(added, EPIPE); });
  return added;
}

result<> keepers::start_keeper() {
  const auto path = control::keeper::folder_of(daemon_path_);
  const auto name = fmt::format("{:08x}", std::random_device{}());
  result<unique_fd> listener = failure{ENOENT, {}};
  // A keeper that is exiting removes the folder if it is empty.
  for (int tries = 0; tries < 3 && !listener && listener.error().code == ENOENT; ++tries) {
    const auto folder = open_private_folder(path);
    listener = folder ? listen_as(folder->get(), name) : folder.error();
  }
  if (!listener)
    return listener.error();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("cannot connect to it");
  unique_fd ours{ends[0]};
  const unique_fd theirs{ends[1]};
  const auto pid = spawn_keeper(path + "/" + name, listener->get(), theirs.get());
  if (!pid) {
    unlink((path + "/" + name).c_str());
    return pid.error();
  }
  auto& added = enlist(std::move(ours), *pid, keeper_capacity(), name);
  check(added, control::keeper::tell(added.connection.get(), {keeper_verb::hold_journal},
                                     {held_.journal.get(), -1}));
  started_at_ = home_.now();
  return added.has_failed ? failure{ECHILD, "it ended as it started"} : result<>{};
}

keepers::keeper* keepers::keeper_of(socket_id id) {
  const auto found = std::ranges::find_if(
      keepers_, [id](const keeper& each) { return each.sockets.contains(id); });
  return found == keepers_.end() ? nullptr : &*found;
}

bool keepers::place(socket_id id) {
  for (auto& each : keepers_) {
    if (!each.has_failed && each.sockets.size() < each.capacity) {
      each.sockets.insert(id);
      check(each, held_.sockets.at(id)->send_all(each.connection.get(), id));
      return true;
    }
  }
  return false;
}

void keepers::check(keeper& told, int error) {
  if (error == 0 || std::exchange(told.has_failed, true))
    return;
  // It lives, since its end is open, but is of no use.
  if (error != EPIPE && error != ECONNRESET && told.pid > 0)
    kill(told.pid, SIGKILL);
  log::warning("keeper {}: {}; replacing it", told.pid, error == EAGAIN ? "not answering" : "gone");
  mend_timer_.start(started_at_ + 20ms - home_.now()); // It may die whenever it starts.
}

void keepers::mend() {
  if (!are_wanted_)
    return;
  std::erase_if(keepers_, [this](const keeper& each) {
    if (each.has_failed)
      unlink((control::keeper::folder_of(daemon_path_) + "/" + each.name).c_str());
    return each.has_failed;
  });
  auto started = keepers_.empty() ? start_keeper() : result<>{};
  for (const auto& [id, each] : held_.sockets)
    while (started && keeper_of(id) == nullptr && !place(id))
      started = start_keeper();
  if (!started && !is_short_)
    log::error("no keeper, so sockets may not outlive this daemon: {}", started.error().text);
  is_short_ = !started;
  if (is_short_)
    mend_timer_.start(1s);
}

} // namespace rdsd
