#include "tests/fuzz/services_events.hpp"

#include "actors/events/board.hpp"

namespace rdsd::fuzz {
namespace {

enum class feed_step : std::uint8_t { post, poll, acknowledge, batch, count };

constexpr std::uint64_t fuzzed_stream = 100;
constexpr std::uint32_t reading_user = 1;

void poll_board(event_board& board, const event_poll& poll, event_follower& follower) {
  const auto got =
      board.poll({.from = subscriber::origin::local_user, .user = reading_user}, poll, {});
  require(static_cast<bool>(got), "one subscriber is within every limit");
  if (const auto& batch = *got) {
    const auto bytes = encode_batch(*batch);
    const auto again = parse_batch(bytes);
    require(bytes.size() <= max_batch_bytes && again && *again == *batch,
            "a batch is read as it was written");
    for (const auto& each : batch->events)
      require(traits_of(each.kind).is_public || each.user == reading_user,
              "no poll gets another user's event");
    follower.take(*batch);
  }
}

bool take_any_batch(std::string_view bytes, event_follower& follower) {
  const auto copy = exact_copy(bytes);
  const auto batch = parse_batch(text_of(copy));
  if (!batch)
    return false;
  const auto again = parse_batch(encode_batch(*batch));
  require(again && *again == *batch, "a batch that was read can be passed on");
  for (const auto& each : follower.take(*batch))
    require(each.text == as_event_text(each.text) && utc_text(each.time).ends_with('Z'),
            "an event can be printed");
  return true;
}

} // namespace

bool run_event_feed(script& input) {
  event_board board{fuzzed_stream};
  event_follower follower{event_priority::info, true};
  bool is_valid = true;
  for (int steps = 0; steps < 20 && !input.is_over(); ++steps) {
    const auto step = input.pick<feed_step>();
    if (step == feed_step::post) {
      const auto kind = static_cast<node_event_kind>(input.below(32));
      const auto user = input.below(3);
      for (auto count = input.below(100); count > 0; --count)
        board.post({.kind = kind, .user = user});
    } else if (step == feed_step::poll) {
      const auto copy = exact_copy(input.piece());
      const auto poll = parse_poll(text_of(copy));
      require(!poll || *parse_poll(encode_poll(*poll)) == *poll, "a poll is written as it came");
      is_valid = is_valid && poll;
      if (poll)
        poll_board(board, *poll, follower);
    } else if (step == feed_step::acknowledge) {
      poll_board(board, event_poll{follower.next_poll()}, follower);
    } else {
      is_valid = take_any_batch(input.piece(), follower) && is_valid;
    }
  }
  return is_valid;
}

std::vector<seed> event_feed_seeds() {
  const auto busy = [] {
    seed made;
    for (const auto kind : {node_event_kind::peer_down, node_event_kind::port_congested})
      made.put(feed_step::post, static_cast<std::uint8_t>(kind), std::uint8_t{1}, std::uint8_t{40});
    return made;
  };
  const feed_position middle{fuzzed_stream, 1, 120, {120, 120, 0, 0, 150}};
  const node_event event{.kind = node_event_kind::link_lost, .user = 5, .text = "why", .id = 7};
  return {
      busy().put(feed_step::acknowledge, feed_step::acknowledge, feed_step::acknowledge),
      busy().put(feed_step::poll).piece(encode_poll({middle})).put(feed_step::acknowledge),
      seed{}.put(feed_step::batch).piece(encode_batch({middle, 3, true, true, {event, event}}))};
}

} // namespace rdsd::fuzz
