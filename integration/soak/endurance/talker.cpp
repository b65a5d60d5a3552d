#include "integration/soak/endurance/talker.hpp"

#include <fmt/core.h>

#include <poll.h>

namespace rdsd::soak {
namespace {

[[noreturn]] void throw_call_failure(std::string_view call) {
  throw std::runtime_error{fmt::format("{} ({})", system_failure(call).text, rds_last_error())};
}

} // namespace

talker::talker(const plan& chosen, notice_board& board, const harness::node& home,
               std::uint32_t place, std::uint32_t serial)
    : board_(board), seat_(board.seats.at(place)), place_(place),
      sabotages_(chosen.sabotage && serial == 0), luck_(chosen.seed + serial + 1),
      payloads_(chosen.seed), socket_(home, seat_.where), events_(socket_.enable_events()) {
  for (std::uint32_t to = 0; to < chosen.nodes; ++to)
    flows_.push_back({{serial, to}, board.seats.at(to).where.to_socket_address()});
  seat_.is_bound = true;
  harness::wait_for("the start", [&] { return board.may_send && seat_.era % 2 == 0; });
  for (auto& each : flows_) {
    each.era = board.seats.at(each.key.destination).era;
    if (each.era % 2 == 1)
      each.excused_until = 0;
  }
  seat_.is_talking = true;
}

const ledger& talker::run() {
  constexpr int longest_wait_ms = 20;
  habit sending;
  habit reading;
  while (!board_.is_over && !has_hung_up_) {
    const auto now = clock::now();
    const bool reads = !reading.is_resting(now, luck_);
    bool was_busy = take_events();
    answer_roll_call();
    if (board_.may_send && !sending.is_resting(now, luck_))
      was_busy = send_some() || was_busy;
    if (reads)
      was_busy = receive_some() || was_busy;
    if (std::array<pollfd, 2> wanted{{{events_, POLLIN}, {socket_.fd(), POLLIN}}}; !was_busy)
      ::poll(wanted.data(), reads ? 2 : 1, longest_wait_ms);
  }
  while (receive_some())
    continue;
  take_events();
  if (has_hung_up_)
    give_up();
  return ledger_;
}

bool talker::habit::is_resting(clock::time_point now, test::dice& luck) {
  if (now >= until_) {
    from_ = now + std::chrono::milliseconds{luck.below(8000)};
    until_ = from_ + std::chrono::milliseconds{luck.below(800)};
  }
  return now >= from_;
}

bool talker::send_some() {
  bool has_sent = false;
  for (auto& flow : flows_) {
    follow_era(flow);
    const auto first = flow.accepted;
    for (const auto end = first + luck_.magnitude(10); flow.accepted < end; ++flow.accepted) {
      const auto size = payloads_.make({flow.key, number_to_send(flow)}, room_.data());
      if (rds_sendto_cookie(socket_.fd(), room_.data(), size, MSG_DONTWAIT, flow.name.get(),
                            flow.name.length, flow.accepted + 1) >= 0)
        continue;
      if (errno != EAGAIN && errno != ENOBUFS && errno != ENETDOWN)
        throw_call_failure("cannot send");
      break;
    }
    ledger_.note(flow.key, fact::accepted, first, flow.accepted - first);
    has_sent = has_sent || flow.accepted != first;
  }
  return has_sent;
}

bool talker::receive_some() {
  constexpr std::uint64_t most_at_once = 4096;
  std::uint64_t count = 0;
  for (; count < most_at_once; ++count) {
    const auto size = rds_recv(socket_.fd(), room_.data(), room_.size(), MSG_DONTWAIT);
    if (size < 0) {
      if (errno == ENETDOWN)
        has_hung_up_ = true;
      else if (errno != EAGAIN)
        throw_call_failure("cannot receive");
      break;
    }
    const auto name = payloads_.check({room_.data(), static_cast<std::size_t>(size)});
    if (!name || name->flow.destination != place_)
      throw std::runtime_error{fmt::format("a datagram of {} bytes is damaged or astray", size)};
    ledger_.note(name->flow, fact::arrived, name->number);
  }
  seat_.received += count;
  return count != 0;
}

bool talker::take_events() {
  bool has_any = false;
  for (rds_event event{}; rds_next_event(socket_.fd(), &event, 0) == 0; has_any = true) {
    if (event.type > RDSD_EVENT_IN_DOUBT)
      continue;
    const auto destination = harness::destination_of(event);
    const auto flow = std::ranges::find(flows_, destination, [this](const outflow& each) {
      return board_.seats.at(each.key.destination).where;
    });
    if (flow == flows_.end())
      throw std::runtime_error{"an outcome is for " + to_string(destination)};
    settle(*flow, event);
  }
  if (errno != EAGAIN && errno != ENETDOWN)
    throw_call_failure("cannot take an event");
  return has_any;
}

void talker::settle(outflow& flow, const rds_event& event) {
  const auto first = std::exchange(flow.settled, flow.settled + event.count);
  const auto complaint = [&](std::string_view text) {
    return std::runtime_error{
        fmt::format("datagram {} to node {} {}", first, flow.key.destination, text)};
  };
  if (event.cookie != flow.settled || flow.settled > flow.accepted)
    throw complaint(
        fmt::format("is next, but {} outcomes end with cookie {}", event.count, event.cookie));
  follow_era(flow);
  if (event.type == RDSD_EVENT_ACKNOWLEDGED) {
    if (flow.era % 2 == 0 && flow.settled > flow.excused_until)
      flow.excused_until.reset();
    return ledger_.note(flow.key, fact::acknowledged, first, event.count);
  }
  const bool is_refused = event.type == RDSD_EVENT_REFUSED;
  const std::uint32_t reason = is_refused ? RDSD_REASON_NO_SOCKET : RDSD_REASON_PEER_RESTARTED;
  if (!flow.excused_until || event.reason != reason)
    throw complaint(fmt::format("{} for no good cause: {}",
                                is_refused ? "was refused" : "is in doubt",
                                rds_reason_text(event.reason)));
  ledger_.note(flow.key, is_refused ? fact::refused : fact::in_doubt, first, event.count);
}

void talker::follow_era(outflow& flow) const {
  const std::uint32_t era = board_.seats.at(flow.key.destination).era;
  if (std::exchange(flow.era, era) != era)
    flow.excused_until = flow.accepted;
}

void talker::answer_roll_call() {
  if (const std::uint32_t latest = board_.roll_call; std::exchange(roll_call_, latest) != latest)
    for (auto& each : flows_)
      each.called = each.accepted;
  if (std::ranges::all_of(flows_, [](const outflow& each) { return each.settled >= each.called; }))
    seat_.answered = roll_call_;
}

void talker::give_up() {
  if (seat_.era % 2 == 0)
    throw std::runtime_error{"the socket hung up, though its node had kept its state"};
  for (const auto& each : flows_)
    ledger_.note(each.key, fact::in_doubt, each.settled, each.accepted - each.settled);
}

/// A saboteur sends another node 0, 1, 1, 4, 3, 5, 6 and so on.
std::uint64_t talker::number_to_send(const outflow& flow) const {
  static constexpr std::array<std::uint64_t, 5> wrong{0, 1, 1, 4, 3};
  if (sabotages_ && flow.key.destination == 1 && flow.accepted < wrong.size())
    return wrong.at(flow.accepted);
  return flow.accepted;
}

} // namespace rdsd::soak
