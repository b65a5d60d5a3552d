#include "tests/sim/client.hpp"

namespace rdsd::sim {
namespace {

std::string describe_notice(const channel::event& notice) {
  constexpr std::array names{"up", "down", "restarted", "closed", "away", "back", "missed"};
  std::string line = names.at(static_cast<std::size_t>(notice.news) -
                              static_cast<std::size_t>(channel::notice_kind::peer_up));
  if (notice.destination != endpoint{})
    line += " " + to_string(notice.destination);
  return notice.count == 0 ? line : line + " " + std::to_string(notice.count);
}

} // namespace

client::client(std::shared_ptr<channel::mapping> memory, std::function<bool()> ring)
    : memory_(std::move(memory)), ring_(std::move(ring)), sending_(*memory_, *this),
      receiving_(*memory_, *this) {
  channel::prepare_locks(state());
  sending_.enable_events();
}

channel::admission client::send(const endpoint& to, std::string_view payload, std::uint64_t cookie,
                                send_terms terms) {
  const iovec whole{const_cast<char*>(payload.data()), payload.size()};
  return sending_.try_send(
      to, {{&whole, 1}, static_cast<std::uint32_t>(payload.size()), cookie, terms}, true);
}

std::optional<received> client::receive() {
  std::optional<received> got;
  receiving_.try_receive(1, [&got](const channel::arrival& next) {
    got = {next.from.sender,
           {next.from.address, static_cast<std::uint16_t>(next.from.port)},
           {reinterpret_cast<const char*>(next.payload.data()), next.payload.size()}};
    return true;
  });
  return got;
}

std::vector<std::string> client::receive_all() {
  std::vector<std::string> payloads;
  while (auto next = receive())
    payloads.push_back(std::move(next->payload));
  return payloads;
}

std::vector<std::string> client::events() {
  std::vector<std::string> lines;
  while (const auto next = sending_.next_event()) {
    if (!next->ending && next->news != channel::notice_kind::writable) {
      notices_.push_back(describe_notice(*next));
      continue;
    }
    auto& line = lines.emplace_back(next->ending ? to_string(*next->ending) : "writable");
    if (next->ending == outcome::acknowledged)
      line += " " + std::to_string(next->count) + " up to";
    if (next->ending)
      line += " " + std::to_string(next->cookie);
  }
  return lines;
}

std::vector<std::string> client::notices() {
  events();
  return std::exchange(notices_, {});
}

void client::set_buffers(std::uint32_t send_bytes, std::uint32_t receive_bytes) {
  state().send_buffer = send_bytes;
  state().receive_buffer = receive_bytes;
  channel::ask_node(state(), *this, channel::request::limits_changed);
}

void client::close() {
  kernel_->closed = true;
  state().closing = 1;
}

std::uint32_t client::take_tokens(channel::token_kind kind, std::uint32_t count) {
  auto& present = kernel_->tokens.at(static_cast<std::size_t>(kind));
  const auto taken = std::min(count, present);
  present -= taken;
  return taken;
}

std::string to_string(outcome ending) {
  switch (ending) {
  case outcome::acknowledged:
    return "acknowledged";
  case outcome::refused_no_socket:
    return "no socket";
  case outcome::refused_cancelled:
    return "cancelled";
  case outcome::refused_no_route:
    return "no route";
  case outcome::refused_node_limit:
    return "node limit";
  case outcome::refused_user_limit:
    return "user limit";
  case outcome::refused_partition:
    return "partition";
  case outcome::refused_deadline:
    return "expired";
  case outcome::refused_flow_stopped:
    return "stopped";
  case outcome::in_doubt_deadline:
    return "in doubt (expired)";
  case outcome::in_doubt_flow_stopped:
    return "in doubt (stopped)";
  case outcome::in_doubt_cancelled:
    return "in doubt (cancelled)";
  case outcome::in_doubt_peer_restarted:
    return "in doubt (peer restarted)";
  case outcome::in_doubt_node_fault:
    break;
  }
  return "in doubt (node fault)";
}

} // namespace rdsd::sim
