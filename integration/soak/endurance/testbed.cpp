#include "integration/soak/endurance/testbed.hpp"

#include "integration/harness/verdict.hpp"
#include "integration/soak/endurance/talker.hpp"

#include <nlohmann/json.hpp>

#include <sys/mman.h>

#include <iostream>
#include <sstream>

namespace rdsd::soak {
namespace {

constexpr std::uint16_t talking_port = 4000;

std::shared_ptr<notice_board> map_board() {
  void* memory = ::mmap(nullptr, sizeof(notice_board), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  harness::checked(memory == MAP_FAILED ? -1 : 0, "cannot map the notice board");
  return {new (memory) notice_board, [](notice_board* it) { ::munmap(it, sizeof *it); }};
}

} // namespace

testbed::testbed(const plan& chosen, const std::vector<std::string>& flags)
    : chosen_(chosen), board_(map_board()),
      filter_(packet_filter::is_available() ? std::make_unique<packet_filter>() : nullptr),
      clients_(chosen.nodes) {
  for (std::size_t place = 0; place < chosen.nodes; ++place) {
    harness::node_options options{.flags = flags,
                                  .network = filter_ ? &filter_->network() : nullptr};
    if (place % 2 == 1)
      options.addresses.push_back(harness::fresh_loopback_address());
    board_->seats.at(place).where = nodes_.emplace_back(std::move(options)).at(talking_port);
  }
  for (std::size_t place = 0; place < size(); ++place)
    start_client(place);
  board_->may_send = true;
  await_clients("the clients to start", [](const auto& seat) { return seat.is_talking.load(); });
}

void testbed::stop(std::size_t place, int signal_number) {
  collect_counters(place);
  node(place).stop(signal_number);
}

void testbed::lose_state(std::size_t place) {
  collect_counters(place);
  ++board_->seats.at(place).era;
  node(place).lose_state();
  collect_ledger(place);
}

void testbed::start(std::size_t place) {
  node(place).start();
  if (clients_.at(place))
    return;
  start_client(place);
  await_clients("a new client to start", [](const auto& seat) { return seat.is_talking.load(); });
}

void testbed::call_roll() {
  const auto call = ++board_->roll_call;
  await_clients("the outcomes of what was sent before the faults ceased",
                [call](const auto& seat) { return seat.answered == call; });
}

void testbed::check_clients() {
  for (std::size_t place = 0; place < size(); ++place)
    if (const auto& client = clients_[place]; client && !client->running())
      throw std::runtime_error{"the client of node " + std::to_string(place) +
                               " ended: " + client->errors()};
}

std::uint64_t testbed::received() const {
  std::uint64_t sum = 0;
  for (const auto& each : board_->seats)
    sum += each.received;
  return sum;
}

const ledger& testbed::finish() {
  board_->may_send = false;
  call_roll();
  board_->is_over = true;
  for (std::size_t place = 0; place < size(); ++place) {
    collect_ledger(place);
    collect_counters(place);
  }
  return ledger_;
}

std::uint64_t testbed::acknowledged_locally() const {
  std::uint64_t sum = 0;
  for (const auto each : local_flows_)
    sum += ledger_.check(each).acknowledged;
  return sum;
}

void testbed::start_client(std::size_t place) {
  auto& seat = board_->seats.at(place);
  seat.is_bound = seat.is_talking = false;
  const auto serial = static_cast<std::uint32_t>(local_flows_.size());
  local_flows_.push_back({serial, static_cast<std::uint32_t>(place)});
  clients_.at(place) =
      std::make_unique<harness::child_process>("client of node " + std::to_string(place), [&] {
        talker{chosen_, *board_, node(place), static_cast<std::uint32_t>(place), serial}
            .run()
            .write(std::cout);
      });
  await_clients("a client to bind", [](const auto& each) { return each.is_bound.load(); });
  ++seat.era;
}

void testbed::await_clients(std::string_view what,
                            const std::function<bool(const notice_board::seat&)>& condition) {
  harness::wait_for(what, [&] {
    check_clients();
    for (std::size_t place = 0; place < size(); ++place)
      if (clients_[place] && !condition(board_->seats.at(place)))
        return false;
    return true;
  });
}

void testbed::collect_ledger(std::size_t place) {
  const auto client = std::move(clients_.at(place));
  if (client->wait() != 0)
    throw std::runtime_error{"the client of node " + std::to_string(place) +
                             " failed: " + client->errors()};
  std::istringstream text{client->output()};
  ledger_.append(text);
}

void testbed::collect_counters(std::size_t place) {
  const auto status = node(place).status();
  for (const auto& each : status.at("counters").items())
    counters_[each.key()] += each.value().get<std::uint64_t>();
}

} // namespace rdsd::soak
