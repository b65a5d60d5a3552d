#include "integration/harness/traffic.hpp"

#include <cstring>

namespace rdsd::harness {
namespace {

/// Quick enough to fill megabytes on an emulated machine, and cheap to seed.
class generator {
public:
  explicit generator(std::uint64_t seed) : state_(seed) {}

  std::uint64_t operator()() {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    auto word = (state_ += odd) * odd;
    word = (word ^ word >> 29) * odd;
    return word ^ word >> 32;
  }

private:
  std::uint64_t state_;
};

std::uint64_t hash_of(const endpoint& where) {
  const auto& bytes = where.address.bytes;
  return std::hash<std::string_view>{}(
             {reinterpret_cast<const char*>(bytes.data()), bytes.size()}) +
         where.port;
}

std::string failure_line(const rds_event& event) {
  static const std::map<std::uint32_t, std::string> reasons{
      {RDSD_REASON_NO_SOCKET, "no socket"},
      {RDSD_REASON_CANCELLED, "cancelled"},
      {RDSD_REASON_NO_ROUTE, "no route"},
      {RDSD_REASON_NODE_LIMIT, "node limit"},
      {RDSD_REASON_PEER_RESTARTED, "peer restarted"},
      {RDSD_REASON_NODE_FAULT, "node fault"},
      {RDSD_REASON_DEADLINE, "deadline"},
      {RDSD_REASON_PARTITION, "partition"},
      {RDSD_REASON_FLOW_STOPPED, "flow stopped"}};
  static const std::map<std::uint32_t, std::string> types{{RDSD_EVENT_REFUSED, " refused: "},
                                                          {RDSD_EVENT_IN_DOUBT, " in doubt: "}};
  return '#' + std::to_string(event.cookie) + types.at(event.type) + reasons.at(event.reason);
}

} // namespace

std::string random_bytes(std::uint64_t seed, std::size_t size) {
  generator next{generator{seed}()};
  std::string bytes(size + sizeof seed, '\0');
  for (std::size_t at = 0; at < size; at += sizeof seed) {
    const auto word = next();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

std::size_t volume(std::size_t full, std::size_t slow) {
  return is_slow_machine() ? slow : full;
}

std::string numbered_client::payload(const endpoint& from, const endpoint& to,
                                     std::size_t number) const {
  generator next{generator{generator{hash_of(from)}() + hash_of(to)}() + number};
  const auto most = sizes_.rare_most != 0 && next() % 64 == 0 ? sizes_.rare_most : sizes_.most;
  const auto size = sizes_.least + (next() % (most - sizes_.least + 1));
  return random_bytes(next(), size);
}

void numbered_client::send_next(const endpoint& to, std::size_t count) {
  for (auto& sent = sent_[to]; count > 0; --count, ++sent)
    send(to, payload(name_, to, sent + 1), sent + 1);
}

int numbered_client::try_send_next(const endpoint& to) {
  auto& sent = sent_[to];
  const int error = try_send(to, payload(name_, to, sent + 1), sent + 1);
  sent += error == 0 ? 1 : 0;
  return error;
}

void numbered_client::congest(const endpoint& to) {
  wait_for(to_string(to) + " to be congested", [&] {
    int error = 0;
    for (int i = 0; i < 1000 && error == 0; ++i)
      error = try_send_next(to);
    return error == ENOBUFS;
  });
}

void numbered_client::receive_next(std::size_t count) {
  for (; count > 0; --count) {
    const auto [got, from] = receive();
    const auto number = ++received_[from];
    if (const auto expected = payload(from, name_, number); got != expected)
      throw std::runtime_error{"datagram " + std::to_string(number) + " from " + to_string(from) +
                               " to " + to_string(name_) + " is wrong: it has " +
                               std::to_string(got.size()) + " bytes, and the right one " +
                               std::to_string(expected.size())};
  }
}

std::map<endpoint, transcript> take_outcomes(const client& sender, std::size_t datagrams) {
  std::map<endpoint, transcript> lines;
  std::map<endpoint, std::uint64_t> acknowledged_in_a_row;
  for (std::size_t told = 0; told < datagrams;) {
    const auto event = sender.next_event();
    if (event.type > RDSD_EVENT_IN_DOUBT)
      continue;
    auto& story = lines[destination_of(event)];
    auto& run = acknowledged_in_a_row[destination_of(event)];
    if (event.type == RDSD_EVENT_ACKNOWLEDGED) {
      if (run != 0)
        story.pop_back();
      run += event.count;
      told += event.count;
      story.push_back(std::to_string(run) + " acknowledged up to #" + std::to_string(event.cookie));
    } else {
      run = 0;
      ++told;
      story.push_back(failure_line(event));
    }
  }
  return lines;
}

rds_event take_event(const client& socket, rds_event_type type) {
  for (;;)
    if (const auto event = socket.next_event(); event.type == type)
      return event;
}

std::vector<std::string> receive_until(const client& receiver, std::string_view last) {
  std::vector<std::string> before;
  for (auto got = receiver.receive(); got.payload != last; got = receiver.receive())
    before.push_back(std::move(got.payload));
  return before;
}

} // namespace rdsd::harness
