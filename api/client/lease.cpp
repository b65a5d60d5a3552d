#include "api/client/lease.hpp"

#include "api/base/uncancellable.hpp"
#include "api/client/masking_mutex.hpp"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>

#include <deque>
#include <thread>

namespace rdsd::client {
namespace {

bool membarrier(membarrier_cmd command) {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

failure being_closed() {
  return {EBADF, "the socket is being closed"};
}

} // namespace

/// What changes the table. It is never destroyed, since other threads may run during exit.
class socket_table {
public:
  static socket_table& instance() {
    static auto* const only = new socket_table;
    return *only;
  }

  result<> install(std::unique_ptr<client_socket> socket, bool is_new) {
    const auto index = static_cast<std::size_t>(socket->fd());
    if (index >= socket_lease::max_descriptors)
      return system_failure("cannot use a descriptor with so high a number", EMFILE);
    const std::lock_guard lock{mutex_};
    if (auto& page = socket_lease::pages[index / socket_lease::entries_per_page]; page == nullptr)
      page = new socket_lease::page;
    auto& entry = *socket_lease::find_entry(socket->fd());
    if (!is_new && entry.retired != nullptr)
      return being_closed();
    if (!is_new && entry.socket != nullptr)
      return {};
    if (!is_new && !socket->has_descriptor())
      return being_closed(); // It has been, while we were attaching it.
    displace(entry);
    entry.socket = socket.release();
    return {};
  }

  static void forget(int fd) {
    auto* entry = socket_lease::find_entry(fd);
    if (entry == nullptr || (entry->socket == nullptr && entry->retired == nullptr))
      return;
    const std::lock_guard lock{instance().mutex_};
    instance().displace(*entry);
  }

  std::optional<result<>> retire(int fd) {
    auto* entry = socket_lease::find_entry(fd);
    if (entry == nullptr)
      return std::nullopt;
    const std::lock_guard lock{mutex_};
    if (entry->retired != nullptr)
      return being_closed();
    if (entry->socket == nullptr)
      return std::nullopt;
    entry->retired = entry->socket.exchange(nullptr);
    entry->has_leavers = true;
    // After this, a thread either shows its mark or will find the socket retired.
    fence_other_threads();
    if (is_leased_elsewhere(*entry)) {
      fcntl(fd, F_SETFD, FD_CLOEXEC); // No program that is started meanwhile may get it.
    } else if (is_leased(*entry)) {
      // This is a signal handler, or one has jumped out of a call, which then never ends.
      const uncancellable to_the_end;
      auto* socket = entry->retired.exchange(nullptr);
      socket->move_to(-1);
      socket->next_displaced = std::exchange(entry->displaced, socket);
      close(fd);
      socket->state().closing = 1;
    }
    finish_closing(*entry);
    return result<>{};
  }

  void close_if_unused(table_entry& entry) {
    const std::lock_guard lock{mutex_};
    finish_closing(entry);
  }

  lease_mark* spare_mark() {
    lease_mark** link = &socket_lease::own_mark;
    while (*link != nullptr && (*link)->entry != nullptr)
      link = &(*link)->inner;
    if (*link != nullptr)
      return *link;
    static thread_local const mark_returner at_thread_exit;
    const std::lock_guard lock{mutex_};
    const auto unowned = std::ranges::find(marks_, nullptr, &lease_mark::owner);
    lease_mark& mark = unowned != marks_.end() ? *unowned : marks_.emplace_back();
    *link = &mark;
    mark.needs_fence = !has_membarrier_;
    mark.owner = socket_lease::own_mark;
    return &mark;
  }

private:
  struct mark_returner {
    mark_returner() = default;
    mark_returner(const mark_returner&) = delete;
    mark_returner& operator=(const mark_returner&) = delete;
    ~mark_returner() {
      const std::lock_guard lock{instance().mutex_};
      for (auto* mark = std::exchange(socket_lease::own_mark, nullptr); mark != nullptr;)
        mark = disown(*mark);
    }
  };

  socket_table() {
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] { instance().after_fork(); });
  }

  /// Returns the inner mark that it had.
  static lease_mark* disown(lease_mark& mark) {
    mark.entry = nullptr;
    mark.owner = nullptr;
    return std::exchange(mark.inner, nullptr);
  }

  static bool is_of_another_thread(const lease_mark& mark) {
    return mark.owner != nullptr && mark.owner != socket_lease::own_mark;
  }

  void fence_other_threads() const {
    if (!has_membarrier_ || std::ranges::none_of(marks_, is_of_another_thread))
      return;
    // A filter on system calls may have come since. Stores do not stay unseen for long.
    if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }

  bool is_leased(const table_entry& entry) const {
    return std::ranges::any_of(marks_, [&](const auto& mark) { return mark.entry == &entry; });
  }

  bool is_leased_elsewhere(const table_entry& entry) const {
    return std::ranges::any_of(marks_, [&](const auto& mark) {
      return mark.entry == &entry && is_of_another_thread(mark);
    });
  }

  /// Empties an entry whose number is, or is about to be, no longer its socket's to use or close.
  void displace(table_entry& entry) {
    auto* socket = entry.socket.exchange(nullptr);
    if (socket == nullptr && (socket = entry.retired.exchange(nullptr)) == nullptr)
      return;
    entry.has_leavers = true;
    fence_other_threads();
    socket->move_to(is_leased_elsewhere(entry) && socket->has_descriptor()
                        ? copy_out_of_the_way(socket->fd()).release()
                        : -1);
    socket->next_displaced = std::exchange(entry.displaced, socket);
    finish_closing(entry);
  }

  void finish_closing(table_entry& entry) const {
    if (!entry.has_leavers || is_leased(entry))
      return;
    const uncancellable to_the_end;
    entry.has_leavers = false;
    if (const std::unique_ptr<client_socket> socket{entry.retired.exchange(nullptr)}; socket) {
      close(socket->fd());
      socket->state().closing = 1;
    }
    while (const std::unique_ptr<client_socket> socket{entry.displaced}) {
      entry.displaced = socket->next_displaced;
      if (socket->has_descriptor()) // The program may have closed the copy too.
        close(socket->fd());
    }
  }

  /// The other threads do not exist in the child.
  void after_fork() {
    for (auto& mark : marks_)
      if (is_of_another_thread(mark))
        disown(mark);
    for (const auto& holder : socket_lease::pages)
      if (auto* page = holder.load(std::memory_order_relaxed))
        for (auto& entry : *page)
          finish_closing(entry);
    mutex_.unlock();
  }

  masking_mutex mutex_;
  std::deque<lease_mark> marks_;
  bool has_membarrier_ = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
};

lease_mark* socket_lease::spare_mark() {
  return socket_table::instance().spare_mark();
}

void socket_lease::close_if_unused(table_entry& entry) {
  const int error = errno;
  socket_table::instance().close_if_unused(entry);
  errno = error;
}

result<> install_socket(std::unique_ptr<client_socket> socket, bool is_new) {
  return socket_table::instance().install(std::move(socket), is_new);
}

std::optional<result<>> retire_socket(int fd) {
  return socket_table::instance().retire(fd);
}

void forget_socket(int fd) {
  socket_table::forget(fd);
}

} // namespace rdsd::client
