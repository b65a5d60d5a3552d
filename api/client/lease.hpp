#pragma once

#include "api/client/client_socket.hpp"

/// From descriptor numbers to this process's sockets. A call writes only to memory of its own
/// thread to keep its socket open, and the rare close pays for finding that out.
namespace rdsd::client {

struct table_entry {
  /// Null unless it is open.
  std::atomic<client_socket*> socket{nullptr};
  /// The socket, from `retire_socket` until its last lease has ended.
  std::atomic<client_socket*> retired{nullptr};
  /// A list of sockets that lost the number while a call used them. The table's mutex guards it.
  client_socket* displaced = nullptr;
  /// Whether the end of a lease may have a socket to close: the retired one, or a displaced one.
  std::atomic<bool> has_leavers{false};
};

/// Where a thread says which entry it is using.
struct alignas(64) lease_mark {
  std::atomic<table_entry*> entry{nullptr};
  /// Whether a close cannot fence this thread, which must then do so itself.
  bool needs_fence = false;
  /// For a call within a call, as from a signal handler.
  lease_mark* inner = nullptr;
  /// The first mark of the thread that has this one, or null if none has.
  const lease_mark* owner = nullptr;

  /// Orders the write before the caller's next sequentially consistent load.
  void set(table_entry* used) {
    if (needs_fence) [[unlikely]] {
      entry.store(used);
    } else {
      entry.store(used, std::memory_order_release);
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
  }
};

/// Keeps a socket, and its descriptor, open for the length of a call.
class socket_lease {
public:
  /// Empty if `fd` is not in the table.
  [[gnu::always_inline]] explicit socket_lease(int fd) : entry_(find_entry(fd)) {
    if (entry_ == nullptr) [[unlikely]]
      return;
    mark_ = own_mark;
    if (mark_ == nullptr || mark_->entry.load(std::memory_order_relaxed) != nullptr) [[unlikely]]
      mark_ = spare_mark();
    mark_->set(entry_);
    socket_ = entry_->socket.load();
  }
  socket_lease(const socket_lease&) = delete;
  socket_lease& operator=(const socket_lease&) = delete;
  [[gnu::always_inline]] ~socket_lease() {
    if (entry_ == nullptr) [[unlikely]]
      return;
    mark_->set(nullptr);
    if (entry_->has_leavers.load()) [[unlikely]]
      close_if_unused(*entry_);
  }

  explicit operator bool() const { return socket_ != nullptr; }
  client_socket& operator*() const { return *socket_; }
  client_socket* operator->() const { return socket_; }

private:
  friend class socket_table;

  static constexpr std::size_t entries_per_page = 1024;
  static constexpr std::size_t max_descriptors = std::size_t{1} << 24;
  using page = std::array<table_entry, entries_per_page>;

  static table_entry* find_entry(int fd) {
    const auto index = static_cast<std::size_t>(fd);
    page* found = index < max_descriptors ? pages[index / entries_per_page].load() : nullptr;
    return found == nullptr ? nullptr : &(*found)[index % entries_per_page];
  }
  static lease_mark* spare_mark();
  static void close_if_unused(table_entry& entry);

  /// Pages and marks are never freed, so that nothing can race with that.
  static inline constinit std::array<std::atomic<page*>, max_descriptors / entries_per_page>
      pages{};
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local lease_mark* own_mark =
      nullptr;

  table_entry* entry_;
  lease_mark* mark_ = nullptr;
  client_socket* socket_ = nullptr;
};

/// Enters a socket under its descriptor, unless that has one. `is_new` says that the kernel has
/// just given out the number, so that any socket that the table has for it was closed behind our
/// back.
result<> install_socket(std::unique_ptr<client_socket> socket, bool is_new);

/// Closes `fd` as soon as no other thread's call is using it. Empty if it is not in the table.
std::optional<result<>> retire_socket(int fd);

/// Frees `fd`'s entry at once, and does not close it. Other threads' calls go on with a copy.
void forget_socket(int fd);

} // namespace rdsd::client
