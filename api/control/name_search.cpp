#include "api/control/name_search.hpp"

#include <algorithm>

namespace rdsd::control {
namespace {

using namespace std::chrono_literals;

/// A host's addresses take turns, and the turns double. One that is alone is asked anew as well,
/// since SIDR would repeat a lost request only after four seconds.
constexpr std::chrono::milliseconds first_shared_turn = 250ms;
constexpr std::chrono::milliseconds first_lone_turn = 1s;
constexpr std::chrono::milliseconds longest_turn = 8s;
/// Once an address has said no, a silent one has no further turn after one of this length.
constexpr std::chrono::milliseconds last_chance = 1s;

constexpr std::chrono::milliseconds first_pause = 10ms;
constexpr std::chrono::milliseconds longest_pause = 250ms;

/// Which of two answers that end nothing tells the caller more.
int worth_of(name_status status) {
  switch (status) {
  case name_status::not_ready:
    return 3;
  case name_status::refused:
    return 2;
  case name_status::unknown:
    return 1;
  default:
    return 0;
  }
}

/// The addresses may be of different nodes or families, so one's no does not speak for the others.
result<name_finding> ask_host(name_asker& asker, std::vector<ip_address> addresses,
                              const std::string& name, name_asker::time_point deadline) {
  std::optional<name_finding> best;
  std::optional<failure> silence;
  std::optional<failure> fault;
  auto turn = addresses.size() == 1 ? first_lone_turn : first_shared_turn;
  for (; !addresses.empty(); turn = std::min(2 * turn, longest_turn)) {
    for (const auto& each : std::exchange(addresses, {})) {
      if (silence && asker.now() >= deadline)
        break;
      auto answer = asker.ask(each, name, std::min(deadline, asker.now() + turn));
      if (answer) {
        const auto status = answer->status;
        if (status == name_status::found || status == name_status::redirected)
          return name_finding{std::move(*answer), each, name};
        if (!best || worth_of(status) > worth_of(best->answer.status))
          best = name_finding{std::move(*answer), each, name};
      } else if (answer.error().code == EINTR) {
        return answer.error();
      } else if (answer.error().code == ETIMEDOUT) {
        silence = answer.error();
        addresses.push_back(each);
      } else if (!fault || fault->code == EAFNOSUPPORT) {
        fault = answer.error();
      }
    }
    if (addresses.empty() && asker.now() < deadline)
      silence.reset();
    if (best && turn >= last_chance)
      break;
  }
  if (best)
    return std::move(*best);
  return silence ? *silence : *fault;
}

result<name_finding> follow(name_asker& asker, const name_search& wanted) {
  auto found = ask_host(asker, wanted.addresses, wanted.name, wanted.deadline);
  for (unsigned hops = 1; found && found->answer.status == name_status::redirected &&
                          wanted.follows_redirects && hops <= max_redirects;
       ++hops) {
    const auto next = found->answer.redirect;
    found = ask_host(asker, {next.host}, next.name, wanted.deadline);
    if (found)
      found->redirects = hops;
  }
  return found;
}

/// While a node restarts, its kernel answers SIDR with "unsupported", or rejects without a reason.
bool may_yet_come(const result<name_finding>& found) {
  if (!found)
    return found.error().code == EOPNOTSUPP;
  const auto& answer = found->answer;
  return answer.status == name_status::unknown || answer.status == name_status::not_ready ||
         (answer.status == name_status::refused && answer.refusal == name_refusal::unexplained);
}

} // namespace

result<name_answer> name_answer_in(const service_header& header, byte_view body,
                                   const ip_address& asked) {
  if (header.status == answer_status::unknown_service)
    return failure{EOPNOTSUPP, "the node at " + to_string(asked) + " has no name service"};
  if (header.status == answer_status::wrong_version || header.version != names_version)
    return name_answer{name_status::wrong_version};
  if (header.status != answer_status::answered)
    return name_answer{name_status::refused};
  return parse_name_answer(body, asked);
}

result<name_finding> search(name_asker& asker, const name_search& wanted) {
  auto found = follow(asker, wanted);
  for (auto pause = first_pause; wanted.waits && may_yet_come(found);
       pause = std::min(2 * pause, longest_pause)) {
    if (const auto rested = asker.pause(std::min(wanted.deadline, asker.now() + pause)); !rested)
      return rested.error();
    if (asker.now() >= wanted.deadline)
      break;
    auto again = follow(asker, wanted);
    if (!again && again.error().code == ETIMEDOUT) // The last answer says more.
      break;
    found = std::move(again);
  }
  return found;
}

} // namespace rdsd::control
