#pragma once

#include "api/base/event_feed.hpp"
#include "api/control/daemon_connection.hpp"

#include <deque>
#include <mutex>

namespace rdsd::control {

/// A subscription to the events of a node on this host. It connects again whenever it has to.
/// Any thread may call it.
class event_watch {
public:
  /// Returns once the node has begun the subscription. `path` is as for a `daemon_connection`.
  static result<std::unique_ptr<event_watch>> open(const std::string& path, event_priority least,
                                                   bool wants_history);

  event_watch(event_priority least, bool wants_history) : follower_(least, wants_history) {}

  /// Polls readable when `next` has something to do, which need not end in an event.
  int fd() const { return epoll_.get(); }

  /// Fails with ETIMEDOUT, EINTR, or ENETDOWN once an embedded node has ended.
  result<node_event> next(std::chrono::steady_clock::time_point until);
  /// Whether `next` has given all that the node had when it last answered.
  bool has_caught_up();

private:
  result<> start(const std::string& path);
  /// Takes what has arrived, and connects if that is due. It fails only for good.
  result<> catch_up();
  result<> connect();
  result<> take_message();
  result<> send_poll();
  void lose_contact(const failure& why);
  void add(std::vector<node_event> news);
  result<> wait(std::chrono::steady_clock::time_point until) const;

  // Those above the mutex do not change after `open`.
  std::string path_;
  std::shared_ptr<local_node> embedded_;
  unique_fd epoll_;
  /// In `epoll_`, beside the connection: one is readable while `news_` is not empty, and the other
  /// when it is time to connect.
  unique_fd bell_;
  unique_fd alarm_;

  std::mutex mutex_;
  event_follower follower_;
  std::optional<daemon_connection> daemon_;
  std::deque<node_event> news_;
  std::chrono::milliseconds retry_after_{};
  /// The reply to `verb::watch_events` comes before any batch.
  bool awaits_reply_ = false;
  /// The last batch is to be acknowledged once `news_` is empty.
  bool owes_poll_ = false;
  bool node_has_more_ = false;
};

} // namespace rdsd::control
