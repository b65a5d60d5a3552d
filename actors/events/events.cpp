#include "actors/events/events.hpp"

#include "actors/events/outlet.hpp"
#include "actors/events/remote_feed.hpp"
#include "actors/runtime/spawn.hpp"

namespace rdsd {
namespace {

struct feed_review_due {};

class event_keeper {
public:
  using handle =
      rt::actor_of<events_raised, feed_polled, subscriber_left, feed_question, feed_review_due>;
  static constexpr std::string_view kind = "events";

  event_keeper(rt::self<handle> self, node_context& node)
      : self_(self), node_(node), board_(*node.board),
        remote_(node, board_, self.reminder<feed_review_due>()) {
    const auto now = wall_time();
    post({.kind = node_event_kind::node_started,
          .text =
              node.starts == 1 ? "" : "the node has started, and carries on from the last daemon",
          .first_time = now,
          .time = now});
  }

  void on(events_raised& message) {
    whatever_happens([&] {
      for (auto& each : message.events)
        post(std::move(each));
      for (const auto& who : board_.due())
        if (who.is_remote())
          remote_.answer(who);
        else
          rt::tell(lines_.at(who), feed_answer{encode_batch(board_.answer(who))});
    });
  }

  void on(feed_polled& message) {
    whatever_happens([&] {
      lines_[message.who] = message.line;
      const auto got = board_.poll(message.who, message.poll, self_.now());
      if (!got)
        rt::tell(message.line, feed_answer{encode_feed_refusal(got.error()), true});
      else if (const auto& batch = *got)
        rt::tell(message.line, feed_answer{encode_batch(*batch)});
    });
  }

  void on(subscriber_left& message) {
    board_.forget(message.who);
    lines_.erase(message.who);
  }

  void on(feed_question& message) {
    whatever_happens([&] { remote_.take(message.asked); });
  }

  void on(feed_review_due& /*message*/) {
    whatever_happens([&] { remote_.review(); });
  }

private:
  /// Every loop holds this actor's handle, and a shortage of memory is just what it must tell of.
  template <class Work>
  void whatever_happens(Work work) try {
    work();
  } catch (const std::bad_alloc&) {
    node_.counters.add(counter::events_dropped);
  }

  void post(node_event event) {
    node_.counters.add(counter::events_raised);
    node_.counters.add(counter::events_dropped, board_.post(std::move(event)));
  }

  rt::self<handle> self_;
  node_context& node_;
  event_board& board_;
  remote_feed remote_;
  std::map<subscriber, rt::actor_of<feed_answer>> lines_;
};

} // namespace

void spawn_events(node_context& first) {
  // Far fewer than one event is raised in a microsecond, so the next daemon's ids lie above all of
  // these, even if nothing else of this one is left.
  first.board = std::make_shared<event_board>(
      static_cast<std::uint64_t>(std::max<std::int64_t>(wall_time().count(), 1)));
  const events_actor actor = rt::spawn<event_keeper>(*first.home, std::ref(first));
  for (auto* each : first.commons->loops)
    each->events = std::make_shared<event_outlet>(*each->home, actor);
}

void serve_events(node_context& first, service_desk& desk) {
  desk.serve(service_kind::events, [&first](question asked) {
    rt::tell(first.events->actor(), feed_question{std::move(asked)});
  });
}

} // namespace rdsd
