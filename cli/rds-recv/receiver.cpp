#include "cli/rds-recv/receiver.hpp"

#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/stop_signal.hpp"

#include <fmt/core.h>

#include <csignal>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;

/// How long to go on after a stop signal, if senders keep the socket from running empty.
constexpr auto drain_limit = 2s;

/// False if no datagram is waiting.
bool move_one(sink& out, rds::socket& socket) {
  const auto datagram = socket.try_receive(out.room());
  if (datagram)
    out.accept(*datagram);
  return datagram.has_value();
}

void await_datagram(const sink& out, const rds::socket& socket, const deadline& patience) {
  if (patience.has_passed())
    throw_failure({ETIMEDOUT, fmt::format("timed out after {} s without a datagram",
                                          patience.length_seconds())});
  std::array<pollfd, 3> watched{
      {{out.fd(), 0, 0}, {socket.fd(), POLLIN, 0}, {stop_signal::fd(), POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), patience.remaining().milliseconds()) < 0 &&
      errno != EINTR)
    throw_failure(system_failure("cannot wait"));
  // With nobody left to read the output, staying would get datagrams acknowledged only to lose
  // them.
  if (watched[0].revents != 0 && !stop_signal::was_caught()) {
    std::raise(SIGPIPE);
    throw_failure(system_failure("cannot write the output", EPIPE));
  }
}

void move_all(sink& out, rds::socket& socket, deadline patience) {
  bool is_idle = true;
  while (!out.is_complete() && !stop_signal::was_caught()) {
    if (move_one(out, socket)) {
      is_idle = false;
      continue;
    }
    out.flush();
    if (!std::exchange(is_idle, true))
      patience.restart();
    await_datagram(out, socket, patience);
  }
  // The senders of what is waiting have been told that it arrived.
  const deadline drain{drain_limit};
  while (!out.is_complete() && !drain.has_passed() && move_one(out, socket)) {
  }
}

} // namespace

void receive_into(sink& out, rds::socket& socket, std::chrono::milliseconds patience) {
  try {
    move_all(out, socket, deadline{patience});
  } catch (const rds::error&) {
    out.flush();
    throw;
  }
  out.flush();
}

} // namespace rdsd::cli
