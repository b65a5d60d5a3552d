#pragma once

#include <pthread.h>

namespace rdsd::client {

/// While it lives the thread is not cancelled: not in a destructor, which would abort the process,
/// and not after a call has committed, which would lose its result.
class uncancellable {
public:
  uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  uncancellable(const uncancellable&) = delete;
  uncancellable& operator=(const uncancellable&) = delete;
  ~uncancellable() { pthread_setcancelstate(before_, nullptr); }

private:
  int before_ = 0;
};

} // namespace rdsd::client
