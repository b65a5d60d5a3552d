#include "api/client/descriptor_table.hpp"

#include "api/client/masking_mutex.hpp"
#include "api/client/patience.hpp"

#include <rdsd/rds.h>

#include <fcntl.h>

#include <map>

namespace rdsd::client {
namespace {

struct attachment {
  std::shared_ptr<channel::mapping> memory;
  std::shared_ptr<doorbell> bell;
};

/// What sockets share. It is never destroyed, since other threads may run during exit.
class registry {
public:
  static registry& instance() {
    static auto* const only = new registry;
    return *only;
  }

  /// `is_new` is as for `install_socket`.
  result<> enter(int fd, attachment parts, bool is_new) {
    remember(parts);
    return install_socket(
        std::make_unique<client_socket>(fd, std::move(parts.memory), std::move(parts.bell)),
        is_new);
  }

  attachment with_bell(std::shared_ptr<channel::mapping> memory,
                       const control::daemon_connection& spare) {
    const std::lock_guard lock{mutex_};
    std::erase_if(bells_, [](const auto& each) { return each.second.expired(); });
    auto& known = bells_[memory->state().node_incarnation];
    auto bell = known.lock();
    // Two simulations of one seed have the same incarnations.
    if (!bell || (spare.embedded() && bell->driver() != spare.embedded()->driver()))
      known = bell = std::make_shared<doorbell>(spare);
    return {std::move(memory), std::move(bell)};
  }

  /// What another descriptor of the same socket has, so that a duplicate needs no daemon.
  std::optional<attachment> twin_of(int fd) {
    const auto cookie = control::cookie_of(fd);
    const std::lock_guard lock{mutex_};
    const auto found = cookie ? attached_.find(*cookie) : attached_.end();
    if (found == attached_.end())
      return std::nullopt;
    attachment twin{found->second.first.lock(), found->second.second.lock()};
    return twin.memory && twin.bell ? std::optional{twin} : std::nullopt;
  }

private:
  registry() {
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] { instance().mutex_.unlock(); });
  }

  void remember(const attachment& parts) {
    const std::lock_guard lock{mutex_};
    // Sweeping only as the map doubles keeps it cheap.
    if (attached_.size() >= sweep_at_) {
      std::erase_if(attached_, [](const auto& each) { return each.second.first.expired(); });
      sweep_at_ = 2 * attached_.size() + 16;
    }
    attached_[parts.memory->state().cookie] = {parts.memory, parts.bell};
  }

  masking_mutex mutex_;
  /// By node incarnation.
  std::map<std::uint64_t, std::weak_ptr<doorbell>> bells_;
  /// By socket cookie.
  std::map<std::uint64_t, std::pair<std::weak_ptr<channel::mapping>, std::weak_ptr<doorbell>>>
      attached_;
  std::size_t sweep_at_ = 0;
};

result<int> try_open_socket(const std::string& daemon_path) {
  auto daemon = control::daemon_connection::open(daemon_path);
  if (!daemon)
    return daemon.error();
  auto got = daemon->ask({.what = control::verb::open});
  if (!got)
    return got.error();
  auto& [descriptor, memfd] = got->attached;
  auto memory = channel::mapping::open(memfd.get());
  if (!memory)
    return memory.error();
  channel::prepare_locks((*memory)->state());
  auto parts = registry::instance().with_bell(std::move(*memory), *daemon);
  // Like any new descriptor it gets the lowest free number, which the connection has had so far.
  daemon = failure{};
  if (unique_fd lowest{fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 0)};
      lowest && lowest.get() < descriptor.get())
    descriptor = std::move(lowest);
  const auto entered = registry::instance().enter(descriptor.get(), std::move(parts), true);
  if (!entered)
    return entered.error();
  return descriptor.release();
}

result<> try_attach_socket(int fd, const std::string& path) {
  auto daemon = control::daemon_connection::open(path);
  if (!daemon)
    return daemon.error();
  const auto got = daemon->ask({.what = control::verb::share_channel}, fd);
  if (!got)
    return got.error();
  auto memory = channel::mapping::open(got->attached[0].get());
  if (!memory)
    return memory.error();
  return registry::instance().enter(fd, registry::instance().with_bell(std::move(*memory), *daemon),
                                    false);
}

} // namespace

result<int> open_socket(const std::string& daemon_path) {
  if (const auto embedded = control::find_local_node(daemon_path)) { // It has no successor.
    const uncancellable to_the_end;
    return try_open_socket(embedded->path());
  }
  return through_restarts([&] { return try_open_socket(daemon_path); });
}

result<> attach_socket(int fd) {
  const auto path = control::daemon_path_of(fd);
  if (!path)
    return path.error();
  if (auto twin = registry::instance().twin_of(fd))
    return registry::instance().enter(fd, std::move(*twin), false);
  return through_restarts(fd, *path, [&] { return try_attach_socket(fd, *path); });
}

result<> close_socket(int fd) {
  const uncancellable to_the_end;
  if (const auto retired = retire_socket(fd))
    return *retired;
  if (const auto ours = control::daemon_path_of(fd); !ours)
    return ours.error();
  close(fd);
  return {};
}

} // namespace rdsd::client

void rds_forget(int fd) {
  const int error = errno;
  rdsd::client::forget_socket(fd);
  errno = error;
}
