#include "cli/common/route.hpp"

#include "api/base/partition_choice.hpp"
#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace rdsd::cli {
namespace {

/// Returns the first candidate for which `attempt` does not throw, or throws what the first did.
template <class Attempt>
rds::endpoint first_that_works(const std::vector<rds::endpoint>& candidates, Attempt attempt) {
  std::exception_ptr first_problem;
  for (const auto& candidate : candidates) {
    try {
      attempt(candidate);
      return candidate;
    } catch (const std::runtime_error&) {
      if (!first_problem)
        first_problem = std::current_exception();
    }
  }
  std::rethrow_exception(first_problem);
}

} // namespace

void choose_partition(rds::socket& socket, const command_line& given) {
  const auto text = given.text("partition");
  if (!text)
    return;
  if (const auto choice = parse_partition_choice(*text); !choice)
    throw usage_error{"--partition: " + choice.error().text};
  socket.set_partition(*text);
}

void bind_to_any(rds::socket& socket, const std::vector<rds::endpoint>& candidates) {
  for (const auto& candidate : candidates) {
    try {
      return socket.bind(candidate);
    } catch (const rds::error& problem) {
      // If the port is taken, listening on another address would only miss the senders.
      if (problem.code() != std::errc::address_not_available || &candidate == &candidates.back())
        throw;
    }
  }
}

rds::endpoint bind_and_connect(rds::socket& socket, const std::vector<rds::endpoint>& sources,
                               const std::vector<rds::endpoint>& destinations) {
  const auto chosen = first_that_works(destinations, [&](const rds::endpoint& to) {
    if (sources.empty())
      return socket.bind(rds::source_for(to));
    auto usable = sources;
    std::erase_if(usable, [&](const auto& from) { return from.is_v6() != to.is_v6(); });
    if (usable.empty())
      throw usage_error{fmt::format("cannot reach {} from {}: one is IPv4 and the other IPv6",
                                    to.address(), sources.front().address())};
    bind_to_any(socket, usable);
  });
  socket.connect(chosen);
  return chosen;
}

std::string why_silent(const rds::socket& socket, const rds::endpoint& destination) {
  return why_silent(control::fetch_status(), socket, destination);
}

std::string why_silent(const result<std::string>& text, const rds::socket& socket,
                       const rds::endpoint& destination) {
  if (!text)
    return text.error().text;
  if (socket.backlog(destination).congested != 0)
    return "the receiver is full";
  const auto status = nlohmann::json::parse(*text);
  for (const auto& peer : status.at("peers")) {
    const auto& addresses = peer.at("addresses");
    const auto* last_error = peer.at("last_error").get_ptr<const std::string*>();
    if (std::find(addresses.begin(), addresses.end(), destination.address()) != addresses.end() &&
        peer.at("state") != "up" && last_error != nullptr && !last_error->empty())
      return *last_error;
  }
  return "its node does not answer";
}

} // namespace rdsd::cli
