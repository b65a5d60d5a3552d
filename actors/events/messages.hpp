#pragma once

#include "actors/events/board.hpp"
#include "actors/node/service_desk.hpp"
#include "actors/runtime/mail.hpp"

namespace rdsd {

/// Any loop -> events: what has come through its funnel.
struct events_raised {
  std::vector<node_event> events;
};

/// Events -> a subscriber's line: a batch or a refusal, encoded.
struct feed_answer {
  std::string bytes;
  bool is_refusal = false;
};

/// A subscriber's line -> events. It is answered once there is news, unless another replaces it.
struct feed_polled {
  subscriber who;
  event_poll poll;
  rt::actor_of<feed_answer> line;
};

struct subscriber_left {
  subscriber who;
};

/// Node -> events: a remote subscriber's poll, still sealed.
struct feed_question {
  question asked;
};

using events_actor = rt::actor_of<events_raised, feed_polled, subscriber_left, feed_question>;

} // namespace rdsd
