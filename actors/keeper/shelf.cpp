#include "actors/keeper/shelf.hpp"

#include "api/base/signals_blocked.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>
#include <utility>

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

  /// Returns each file's number in the thread's table, or -1.
  std::vector<int> open(std::vector<std::string> paths) {
    change([&] {
      opened_.reserve(paths.size()); // The thread must not run out of memory.
      to_open_ = std::move(paths);
    });
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return to_open_.empty(); });
    return std::exchange(opened_, {});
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
        for (const auto& path : to_open_)
          opened_.push_back(
              has_table ? static_cast<int>(syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDWR))
                        : -1);
        to_open_.clear();
        changed_.notify_all();
      }
      changed_.wait(lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string folder_;
  std::vector<std::string> to_open_;
  std::vector<int> opened_;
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

std::vector<std::unique_ptr<shelved_file>> shelf::put(const std::vector<int>& memfds) {
  std::vector<std::unique_ptr<shelved_file>> files(memfds.size());
  try {
    if (!thread_)
      thread_ = std::make_shared<shelf_thread>();
  } catch (const std::system_error&) { // The process may have no more threads.
    return files;
  }
  const auto folder = own_descriptor_folder();
  std::vector<std::string> paths;
  paths.reserve(memfds.size());
  for (const int each : memfds)
    paths.push_back(folder + std::to_string(each));
  const auto numbers = thread_->open(std::move(paths));
  for (std::size_t i = 0; i < files.size(); ++i)
    if (numbers[i] >= 0)
      files[i] = std::make_unique<shelved_file>(thread_, numbers[i]);
  return files;
}

} // namespace rdsd
