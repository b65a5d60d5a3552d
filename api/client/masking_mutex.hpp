#pragma once

#include <csignal>
#include <mutex>

namespace rdsd::client {

/// Its holder runs no signal handler, which might close or copy a socket and so want it again. It
/// costs two system calls.
class masking_mutex {
public:
  void lock() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    mutex_.lock();
    before_ = before;
  }

  void unlock() {
    const sigset_t before = before_;
    mutex_.unlock();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

private:
  std::mutex mutex_;
  sigset_t before_{};
};

} // namespace rdsd::client
