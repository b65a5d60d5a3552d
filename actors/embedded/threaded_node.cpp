#include "actors/embedded/threaded_node.hpp"

#include "actors/runtime/log.hpp"
#include "api/base/signals_blocked.hpp"

#include <future>

namespace rdsd {

result<> threaded_node::start() {
  std::packaged_task<result<host*>()> open{[this] { return open_host(); }};
  const auto opened = open.get_future().share();
  {
    const signals_blocked for_the_thread; // It begins with its maker's mask.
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
