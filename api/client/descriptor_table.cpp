#include "api/client/descriptor_table.hpp"

#include "api/client/patience.hpp"

#include <map>
#include <mutex>

namespace rdsd::client {

struct alignas(64) table_entry {
  static constexpr std::uint32_t open = 1U << 31;
  static constexpr std::uint32_t closing = 1U << 30;

  /// The number of leases, with one of the two bits while there is a socket.
  std::atomic<std::uint32_t> state{0};
  client_socket* socket = nullptr;
};

namespace {

constexpr std::size_t entries_per_page = 256;
constexpr std::size_t max_descriptors = std::size_t{1} << 24;
using page = std::array<table_entry, entries_per_page>;

/// Pages are never freed, so that a lookup cannot race with that.
std::array<std::atomic<page*>, max_descriptors / entries_per_page> pages;

table_entry* find_entry(int fd) {
  const auto index = static_cast<std::size_t>(fd);
  page* found = index < max_descriptors ? pages[index / entries_per_page].load() : nullptr;
  return found == nullptr ? nullptr : &(*found)[index % entries_per_page];
}

void finish_closing(table_entry& entry) {
  const uncancellable to_the_end;
  const std::unique_ptr<client_socket> socket{entry.socket};
  entry.state = 0;
  close(socket->fd());
  socket->state().closing = 1;
}

struct attachment {
  std::shared_ptr<channel::mapping> memory;
  std::shared_ptr<doorbell> bell;
};

/// What changes the table. It is never destroyed, since other threads may run during exit.
class registry {
public:
  static registry& instance() {
    static auto* const only = new registry;
    return *only;
  }

  /// `is_new` says that the kernel has just given out this number, so that any socket that the
  /// table has for it was closed behind our back.
  result<> enter(int fd, attachment parts, bool is_new) {
    const auto index = static_cast<std::size_t>(fd);
    if (index >= max_descriptors)
      return system_failure("cannot use a descriptor with so high a number", EMFILE);
    const std::lock_guard lock{mutex_};
    if (auto& holder = pages[index / entries_per_page]; holder == nullptr)
      holder = new page;
    auto& entry = *find_entry(fd);
    if (entry.state != 0 && !is_new)
      return (entry.state & table_entry::open) != 0 ? result<>{}
                                                    : failure{EBADF, "the socket is being closed"};
    if (auto stale = table_entry::open; entry.state.compare_exchange_strong(stale, 0))
      delete entry.socket;
    // Sweeping only as the map doubles keeps it cheap.
    if (attached_.size() >= sweep_at_) {
      std::erase_if(attached_, [](const auto& each) { return each.second.first.expired(); });
      sweep_at_ = 2 * attached_.size() + 16;
    }
    attached_[parts.memory->state().cookie] = {parts.memory, parts.bell};
    entry.socket = new client_socket{fd, std::move(parts.memory), std::move(parts.bell)};
    entry.state = table_entry::open;
    return {};
  }

  attachment with_bell(std::shared_ptr<channel::mapping> memory,
                       const control::daemon_connection& spare) {
    const std::lock_guard lock{mutex_};
    std::erase_if(bells_, [](const auto& each) { return each.second.expired(); });
    auto& known = bells_[memory->state().node_incarnation];
    auto bell = known.lock();
    if (!bell)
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
                   [] { instance().after_fork(); });
  }

  /// The threads that held leases do not exist in the child.
  void after_fork() {
    for (const auto& holder : pages) {
      page* each = holder.load(std::memory_order_relaxed);
      for (std::size_t i = 0; each != nullptr && i < each->size(); ++i) {
        auto& entry = (*each)[i];
        if ((entry.state & table_entry::closing) != 0)
          finish_closing(entry);
        else if (entry.state > table_entry::open)
          entry.state = table_entry::open;
      }
    }
    mutex_.unlock();
  }

  std::mutex mutex_;
  /// By node incarnation.
  std::map<std::uint64_t, std::weak_ptr<doorbell>> bells_;
  /// By socket cookie.
  std::map<std::uint64_t, std::pair<std::weak_ptr<channel::mapping>, std::weak_ptr<doorbell>>>
      attached_;
  std::size_t sweep_at_ = 0;
};

result<int> try_open_socket() {
  auto daemon = control::daemon_connection::open();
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
  const auto entered = registry::instance().enter(
      descriptor.get(), registry::instance().with_bell(std::move(*memory), *daemon), true);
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

socket_lease::socket_lease(int fd) : entry_(find_entry(fd)) {
  if (entry_ == nullptr)
    return;
  for (auto state = entry_->state.load(channel::relaxed); (state & table_entry::open) != 0;) {
    if (entry_->state.compare_exchange_weak(state, state + 1)) {
      socket_ = entry_->socket;
      return;
    }
  }
}

socket_lease::~socket_lease() {
  if (socket_ != nullptr && --entry_->state == table_entry::closing) [[unlikely]] {
    const int error = errno;
    finish_closing(*entry_);
    errno = error;
  }
}

result<int> open_socket() {
  return through_restarts(try_open_socket);
}

result<> attach_socket(int fd) {
  const auto path = control::daemon_path_of(fd);
  if (!path)
    return path.error();
  if (auto twin = registry::instance().twin_of(fd))
    return registry::instance().enter(fd, std::move(*twin), false);
  return through_restarts(fd, [&] { return try_attach_socket(fd, *path); });
}

result<> close_socket(int fd) {
  const uncancellable to_the_end;
  auto* entry = find_entry(fd);
  for (auto state = entry == nullptr ? 0 : entry->state.load(); state != 0;) {
    if ((state & table_entry::open) == 0)
      return failure{EBADF, "the socket is being closed"};
    const auto closing = state - table_entry::open + table_entry::closing;
    if (entry->state.compare_exchange_weak(state, closing)) {
      if (closing == table_entry::closing)
        finish_closing(*entry);
      return {};
    }
  }
  if (const auto ours = control::daemon_path_of(fd); !ours)
    return ours.error();
  close(fd);
  return {};
}

} // namespace rdsd::client
