#include "actors/keeper/shelf.hpp"

#include "api/base/signals_blocked.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

namespace rdsd {
namespace {

/// Where /proc shows the calling thread's descriptors.
std::string own_descriptor_folder() {
  std::error_code unreadable; // Nothing can then be opened there.
  return "/proc/" + std::filesystem::read_symlink("/proc/thread-self", unreadable).string() +
         "/fd/";
}

} // namespace

/// It makes its system calls directly, since a sanitizer would take its numbers for the process's.
class shelf_thread {
public:
  shelf_thread() {
    const signals_blocked inherited;
    thread_ = std::thread{[this] { run(); }};
  }
  shelf_thread(const shelf_thread&) = delete;
  shelf_thread& operator=(const shelf_thread&) = delete;
  ~shelf_thread() {
    change([this] { is_ending_ = true; });
    thread_.join();
  }

  /// Returns the file's number in the thread's table, or -1.
  int open(std::string path) {
    change([&] { to_open_ = std::move(path); });
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return to_open_.empty(); });
    return opened_;
  }
  void close(int number) {
    change([&] { to_close_.push_back(number); });
  }
  /// Set once `open` has returned.
  const std::string& folder() const { return folder_; }

private:
  template <class Change>
  void change(Change make) {
    const std::lock_guard lock{mutex_};
    make();
    changed_.notify_all();
  }

  void run() {
    const bool has_table =
        syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    std::unique_lock lock{mutex_};
    folder_ = own_descriptor_folder();
    while (!is_ending_) {
      for (const int number : to_close_)
        syscall(SYS_close, number);
      to_close_.clear();
      if (!to_open_.empty()) {
        opened_ = has_table
                      ? static_cast<int>(syscall(SYS_openat, AT_FDCWD, to_open_.c_str(), O_RDWR))
                      : -1;
        to_open_.clear();
        changed_.notify_all();
      }
      changed_.wait(lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string folder_;
  std::string to_open_;
  int opened_ = -1;
  std::vector<int> to_close_;
  bool is_ending_ = false;
  std::thread thread_;
};

shelved_file::shelved_file(std::shared_ptr<shelf_thread> holder, int number)
    : holder_(std::move(holder)), number_(number),
      path_(holder_->folder() + std::to_string(number)) {}

shelved_file::~shelved_file() {
  holder_->close(number_);
}

std::unique_ptr<shelved_file> shelf::put(const unique_fd& memfd) {
  try {
    if (!thread_)
      thread_ = std::make_shared<shelf_thread>();
  } catch (const std::system_error&) { // The process may have no more threads.
    return nullptr;
  }
  const int number = thread_->open(own_descriptor_folder() + std::to_string(memfd.get()));
  return number < 0 ? nullptr : std::make_unique<shelved_file>(thread_, number);
}

} // namespace rdsd
