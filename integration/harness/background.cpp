#include "integration/harness/background.hpp"

#include "integration/harness/child_process.hpp"
#include "integration/harness/verdict.hpp"

#include <csignal>

namespace rdsd::harness {

background::background(std::function<void()> body)
    : end_(std::async(std::launch::async, [this, body = std::move(body)] {
        thread_id_ = ::gettid();
        body();
      })) {}

background::~background() {
  try {
    if (end_.valid())
      finish();
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

bool background::has_ended() const {
  return !end_.valid() || end_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

void background::await_sleep() const {
  wait_for("a thread to block", [&] {
    if (has_ended())
      throw std::runtime_error{"a call that should have blocked has returned"};
    return thread_id_ != 0 && is_asleep(thread_id_);
  });
}

void background::signal(int number) const {
  if (thread_id_ != 0 && !has_ended())
    ::tgkill(::getpid(), thread_id_, number);
}

void background::finish() {
  end_.get();
}

} // namespace rdsd::harness
