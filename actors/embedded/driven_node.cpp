#include "actors/embedded/driven_node.hpp"

#include "actors/runtime/log.hpp"
#include "api/base/uncancellable.hpp"
#include "api/channel/futex.hpp"

#include <fcntl.h>

namespace rdsd {
namespace {

/// A driver cannot be cancelled, so it comes up for that this often. An odd period keeps that from
/// falling in step with a program's alarm, whose EINTR would then be missed.
constexpr std::chrono::milliseconds longest_nap{730};

constexpr std::chrono::microseconds listens_every{200};

} // namespace

result<> driven_node::start() {
  const auto opened = open_host();
  rt::loop::leave();
  if (!opened)
    return opened.error();
  host_ = *opened;
  auto& home = host_->first_loop();
  home_ = &home;
  descriptor_ = unique_fd{fcntl(home.descriptor(), F_DUPFD_CLOEXEC, 0)};
  if (!descriptor_)
    return system_failure("cannot copy a descriptor");
  try_drive([](rt::loop& first) { return first.catch_up(); });
  return {};
}

void driven_node::stop() {
  with_host([](host& node) { node.drain(); });
  while (run_until([] { return false; }, clock::time_point::max()) != ENETDOWN) {
  }
  descriptor_.reset();
}

bool driven_node::ring(std::uint64_t cookie) {
  const bool driven = try_drive([&](rt::loop& home) {
    host_->ring(cookie);
    const bool worked = home.catch_up();
    // A program that only sends must get its acks too.
    return (home.now() - listened_at_ > listens_every && turn({})) || worked;
  });
  if (!driven && with_host([cookie](host& node) { node.ring(cookie); })) {
    is_wanted_ = true;
    try_drive([](rt::loop& home) { return home.catch_up(); });
  }
  return !has_ended_;
}

int driven_node::descriptor() {
  is_watched_ = true;
  is_wanted_ = true;
  try_drive([](rt::loop& home) { return home.catch_up(); });
  return descriptor_.get();
}

bool driven_node::poll() {
  bool worked = false;
  try_drive([&](rt::loop& /*home*/) { return worked = turn({}); });
  return worked;
}

int driven_node::run_until(const std::function<bool()>& is_done, clock::time_point until) {
  for (bool first = true;; first = false) {
    const auto seen = turns_.load();
    if (is_done())
      return 0;
    const auto now = clock::now();
    if (has_ended_ || (!first && now >= until))
      return has_ended_ ? ENETDOWN : ETIMEDOUT;
    const auto nap = std::clamp<clock::duration>(until - now, {}, longest_nap);
    bool interrupted = false;
    const bool driven = try_drive([&](rt::loop& home) {
      // Another driver may have brought about what we wait for since we looked.
      const bool worked = turn(turns_ == seen ? nap : clock::duration{});
      interrupted = home.was_interrupted();
      return worked;
    });
    if (!driven) {
      ++sleepers_;
      // The driver may have counted its turn before we looked, and have let go since.
      interrupted = has_driver_ && channel::futex_wait(turns_, seen, nap) == EINTR;
      --sleepers_;
    }
    if (interrupted)
      return EINTR;
    pthread_testcancel();
  }
}

/// Returns false, without waiting, if another thread is the driver.
template <class Work>
bool driven_node::try_drive(Work work) {
  if (has_driver_.exchange(true))
    return false;
  const client::uncancellable to_the_end;
  const auto drive = [this](auto some_work) {
    if (host_ == nullptr)
      return finish_turn();
    auto& home = *home_;
    home.enter();
    try {
      useful_turns_.add(some_work(home) ? 1 : 0);
    } catch (const std::exception& error) {
      log::error("the embedded node has ended: {}", error.what());
      home.stop();
    }
    finish_turn();
  };
  drive(work);
  // Whoever found us driving counts on this second look.
  while (is_wanted_ && !has_driver_.exchange(true)) {
    is_wanted_ = false;
    drive([](rt::loop& home) { return home.catch_up(); });
  }
  return true;
}

bool driven_node::turn(clock::duration longest) {
  const bool worked = home_->turn(longest);
  listened_at_ = home_->now();
  return worked;
}

void driven_node::finish_turn() {
  if (host_ != nullptr && home_->is_stopped()) {
    host_ = nullptr;
    close_host();
    has_ended_ = true;
  } else if (host_ != nullptr && is_watched_.load(std::memory_order_relaxed)) {
    home_->set_alarm();
  }
  rt::loop::leave();
  ++turns_;
  has_driver_ = false;
  if (sleepers_ != 0) {
    ++turns_; // For one that looked after the step above, and is about to sleep.
    channel::futex_wake_all(turns_);
  }
}

} // namespace rdsd
