#include "tests/sim/ledger.hpp"

#include "tests/support.hpp"

#include <ranges>

namespace rdsd::sim {

channel::admission ledger::send(client& from, const endpoint& to, std::size_t size,
                                send_terms terms) {
  const std::uint64_t serial = entries_.size() + 1;
  size = std::max(size, sizeof serial);
  const auto verdict = from.send(to, test::pattern(size, serial), serial, terms);
  if (verdict == channel::admission::accepted) {
    entries_.push_back({&from, to, size, terms, resumes_[{&from, to}]});
    outstanding_[{&from, to}].push_back(serial);
    ++open_;
  }
  return verdict;
}

void ledger::resume(client& from, const endpoint& to) {
  if (from.sending().backlog_of(to).stopped && from.sending().try_resume(to))
    ++resumes_[{&from, to}];
}

bool ledger::receive(client& at) {
  const auto got = at.receive();
  if (!got)
    return false;
  std::uint64_t serial = 0;
  got->payload.copy(reinterpret_cast<char*>(&serial), sizeof serial);
  if (serial == 0 || serial > entries_.size()) {
    ADD_FAILURE() << "a datagram arrived that nobody sent";
    return true;
  }
  auto& sent = entries_[serial - 1];
  const auto name = sent.from->name();
  EXPECT_TRUE(got->payload == test::pattern(sent.size, serial))
      << describe(serial) << " is damaged";
  EXPECT_TRUE(got->sender == sent.from->state().id && got->source.port == name.port &&
              (name.address.is_wildcard() || got->source.address == name.address))
      << describe(serial) << " names the wrong sender";
  EXPECT_TRUE(at.name().port == sent.to.port &&
              (at.name().address.is_wildcard() || at.name().address == sent.to.address))
      << describe(serial) << " reached " << to_string(at.name());
  EXPECT_EQ(std::exchange(sent.delivered_to, &at), nullptr) << describe(serial) << " arrived twice";
  const auto is_limited = [](const client& socket) {
    return socket.state().partition_choice.load().ends_with("=limited");
  };
  EXPECT_TRUE(sent.from == &at ||
              (sent.from->state().partition_number == at.state().partition_number &&
               !(is_limited(*sent.from) && is_limited(at))))
      << describe(serial) << " has got past partitions";
  // Across the successive owners of the source port too.
  EXPECT_LT(std::exchange(latest_[{&at, sent.to, got->source}], serial), serial)
      << describe(serial) << " is out of order";
  return true;
}

bool ledger::take_event(client& of) {
  const auto event = of.sending().next_event();
  if (!event || !event->ending)
    return event.has_value();
  auto& waiting = outstanding_[{&of, event->destination}];
  if (event->count == 0 || event->count > waiting.size() ||
      waiting[event->count - 1] != event->cookie) {
    ADD_FAILURE() << "the event for " << describe(event->cookie) << " is out of turn";
    return true;
  }
  for (auto left = event->count; left > 0; --left, waiting.pop_front())
    conclude(waiting.front(), *event->ending);
  if (waiting.empty())
    outstanding_.erase({&of, event->destination});
  return true;
}

void ledger::conclude(std::uint64_t serial, outcome ending) {
  auto& sent = entries_[serial - 1];
  sent.ending = ending;
  open_ -= sent.written_off ? 0 : 1;
  if (sent.terms.deadline <= now_)
    sent.excuses.insert({outcome::refused_deadline, outcome::in_doubt_deadline});
  if (stopped_.contains({sent.from, sent.to, sent.resumes}))
    sent.excuses.insert({outcome::refused_flow_stopped, outcome::in_doubt_flow_stopped});
  if (sent.terms.stops_flow && ending != outcome::acknowledged)
    stopped_.insert({sent.from, sent.to, sent.resumes});
  EXPECT_TRUE(ending == outcome::acknowledged || sent.written_off || sent.excuses.contains(ending))
      << describe(serial) << " has no cause to end so";
}

void ledger::excuse(outcome ending,
                    const std::function<bool(const client&, const endpoint&)>& applies) {
  for (const auto& [flow, serials] : outstanding_)
    if (applies(*flow.first, flow.second))
      for (const auto serial : std::views::reverse(serials))
        if (!entries_[serial - 1].excuses.insert(ending).second)
          break;
}

void ledger::write_off(const client& lost) {
  for (const auto& [flow, serials] : outstanding_)
    if (flow.first == &lost)
      for (const auto serial : serials)
        open_ -= std::exchange(entries_[serial - 1].written_off, true) ? 0 : 1;
}

void ledger::audit() const {
  std::set<std::tuple<const client*, endpoint, std::size_t>> holes;
  for (std::uint64_t serial = 1; serial <= entries_.size(); ++serial) {
    const auto& sent = entries_[serial - 1];
    ASSERT_TRUE(sent.ending || sent.written_off) << describe(serial) << " has no outcome";
    if (sent.terms.stops_flow && sent.delivered_to == nullptr)
      holes.insert({sent.from, sent.to, sent.resumes});
    ASSERT_FALSE(sent.delivered_to != nullptr && holes.contains({sent.from, sent.to, sent.resumes}))
        << describe(serial) << " arrived after a hole";
    if (sent.ending && !is_in_doubt(*sent.ending)) {
      ASSERT_EQ(sent.delivered_to != nullptr, sent.ending == outcome::acknowledged)
          << describe(serial) << " has an outcome that is untrue";
    }
  }
}

std::size_t ledger::count(outcome ending) const {
  return static_cast<std::size_t>(std::ranges::count(entries_, ending, &entry::ending));
}

std::string ledger::describe(std::uint64_t serial) const {
  const auto& sent = entries_.at(serial - 1);
  return "datagram " + std::to_string(serial) + " (" + std::to_string(sent.size) + " bytes from " +
         to_string(sent.from->name()) + " to " + to_string(sent.to) + ", " +
         (sent.ending ? to_string(*sent.ending) : "outstanding") + ")";
}

} // namespace rdsd::sim
