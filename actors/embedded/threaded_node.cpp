#include "actors/embedded/threaded_node.hpp"

#include "actors/runtime/log.hpp"

#include <csignal>
#include <future>

namespace rdsd {
namespace {

/// A new thread begins with its maker's mask.
class signals_blocked {
public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

} // namespace

result<> threaded_node::start() {
  std::packaged_task<result<host*>()> open{[this] { return open_host(); }};
  const auto opened = open.get_future().share();
  {
    const signals_blocked for_the_thread;
    thread_ = std::thread{[this, open = std::move(open), opened]() mutable {
      pthread_setname_np(pthread_self(), "rdsd");
      open();
      try {
        if (const auto ended = opened.get() ? (*opened.get())->run() : result<>{}; !ended)
          log::error("{}", ended.error().text);
      } catch (const std::exception& error) {
        log::error("the embedded node has ended: {}", error.what());
      }
      close_host();
    }};
  }
  opened.wait();
  if (!with_host([](host& /*running*/) {}))
    thread_.join();
  return opened.get() ? result<>{} : opened.get().error();
}

void threaded_node::stop() {
  with_host([](host& node) { node.drain(); });
  if (thread_.joinable())
    thread_.join();
}

} // namespace rdsd
