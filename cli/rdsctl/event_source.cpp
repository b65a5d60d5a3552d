#include "cli/rdsctl/event_source.hpp"

#include "api/control/event_watch.hpp"
#include "cli/common/io.hpp"
#include "cli/rdsctl/remote_node.hpp"

#include <algorithm>
#include <deque>
#include <thread>

namespace rdsd::cli {
namespace {

class local_events final : public event_source {
public:
  explicit local_events(const event_poll& terms)
      : watch_(value_of(control::event_watch::open({}, terms.least, terms.wants_history))),
        follows_(!terms.is_last) {}

  std::optional<node_event> next() override {
    using clock = std::chrono::steady_clock;
    return value_of(watch_->next(follows_ ? clock::time_point::max()
                                          : clock::now() + std::chrono::seconds{20}));
  }

  bool has_caught_up() override { return watch_->has_caught_up(); }

private:
  std::unique_ptr<control::event_watch> watch_;
  bool follows_;
};

class remote_events final : public event_source {
public:
  remote_events(const command_line& given, const event_poll& terms)
      : given_(given), node_(std::in_place, given), follower_(terms.least, terms.wants_history),
        follows_(!terms.is_last) {
    take(value_of(poll()));
  }

  std::optional<node_event> next() override {
    if (news_.empty() && follows_)
      keep_polling();
    else if (news_.empty())
      take(value_of(poll()));
    if (news_.empty())
      return std::nullopt;
    auto first = std::move(news_.front());
    news_.pop_front();
    return first;
  }

  bool has_caught_up() override { return news_.empty() && !node_has_more_; }

private:
  /// An answer without events then shows that the node is still there.
  static constexpr std::chrono::milliseconds hold{2000};
  static constexpr std::chrono::milliseconds pause_after_failure{250};

  result<event_batch> poll() {
    auto asked = follower_.next_poll();
    asked.is_last = !follows_;
    asked.hold_ms = is_in_contact_ ? static_cast<std::uint16_t>(hold.count()) : std::uint16_t{0};
    return parse_batch(node_->ask(service_kind::events, event_feed_version, encode_poll(asked),
                                  std::chrono::milliseconds{asked.hold_ms}));
  }

  void take(event_batch batch) {
    node_has_more_ = batch.has_more;
    is_in_contact_ = true;
    std::ranges::move(follower_.take(std::move(batch)), std::back_inserter(news_));
  }

  result<> reopen() try {
    if (!node_)
      node_.emplace(given_);
    return {};
  } catch (const rds::error& error) {
    return failure{error.code().value(), error.what()};
  }

  /// Only what waiting cannot mend is thrown.
  void keep_polling() {
    std::string why;
    try {
      const auto open = reopen();
      auto batch = open ? poll() : open.error();
      if (batch || batch.error().code == EPROTO)
        return take(value_of(std::move(batch)));
      why = batch.error().text;
    } catch (const remote_error& error) {
      if (error.code == "unreachable")
        node_.reset();
      else if (error.code != "timed_out" && error.code != "busy" && error.code != "stale" &&
               error.code != "bad_answer")
        throw;
      why = error.what();
    }
    if (!std::exchange(is_in_contact_, false))
      std::this_thread::sleep_for(pause_after_failure);
    std::ranges::move(follower_.lose_contact(why), std::back_inserter(news_));
  }

  command_line given_;
  /// Empty once its socket has failed, which the end of this host's daemon may be the cause of.
  std::optional<remote_node> node_;
  event_follower follower_;
  std::deque<node_event> news_;
  bool follows_;
  bool is_in_contact_ = false;
  bool node_has_more_ = false;
};

} // namespace

std::unique_ptr<event_source> open_event_source(const command_line& given,
                                                const event_poll& terms) {
  if (given.has("node"))
    return std::make_unique<remote_events>(given, terms);
  return std::make_unique<local_events>(terms);
}

} // namespace rdsd::cli
