#include "cli/rds-send/sender.hpp"

#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/common/stop_signal.hpp"
#include "cli/common/watchdog.hpp"

#include <fmt/core.h>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;

/// For the daemon to tell the outcome of cancelled datagrams.
constexpr auto cancel_limit = 4s;

bool means_socket_lost(const rds::error& problem) {
  return problem.code() == std::errc::network_down;
}

} // namespace

sender::sender(rds::socket socket, std::chrono::milliseconds patience)
    : socket_(std::move(socket)), patience_(patience) {}

bool sender::send(std::span<const rds::const_buffer> parts) {
  if (tally_.outstanding() == 0)
    patience_.restart();
  try {
    if (parts.back().size() > send_buffer_bytes_) {
      socket_.set_send_buffer_bytes(2 * RDSD_MAX_DATAGRAM);
      send_buffer_bytes_ = socket_.send_buffer_bytes();
    }
    while (!has_halted()) {
      if (socket_.try_send(parts, tally_.next_number()) == rds::send_status::sent) {
        tally_.add_sent();
        return true;
      }
      await_destination();
    }
  } catch (const rds::error& problem) {
    if (means_socket_lost(problem))
      lose_socket();
    else
      halt_cause_ = problem.what();
  }
  tally_.add_unsent();
  return false;
}

bool sender::await_input(int fd) {
  // Even a halted sender looks: the input may be at its end, so that nothing is left unsent.
  while (!has_halted()) {
    if (await_news(fd, tally_.outstanding() > 0 ? patience_.remaining() : rds::forever))
      return true;
    if (tally_.outstanding() > 0)
      halt_if_out_of_patience();
  }
  return await_news(fd, 0s);
}

void sender::settle() {
  while (tally_.outstanding() > 0 && !halt_cause_)
    await_destination();
  if (tally_.outstanding() == 0)
    return;
  try {
    tally unanswered = tally_;
    unanswered.write_off_outstanding();
    const watchdog guard{cancel_limit,
                         fmt::format("{}; {}", *halt_cause_, unanswered.shortfall(destination_))};
    socket_.cancel(destination_);
    take_events();
  } catch (const rds::error& problem) {
    if (!means_socket_lost(problem))
      throw;
  }
  tally_.write_off_outstanding();
}

void sender::send_farewell(rds::const_buffer payload) {
  rds_send(socket_.fd(), payload.data(), payload.size(), MSG_DONTWAIT);
}

std::vector<std::string> sender::complaints() const {
  std::vector<std::string> lines;
  if (halt_cause_)
    lines.push_back(*halt_cause_);
  if (!tally_.all_acknowledged())
    lines.push_back(tally_.shortfall(destination_));
  return lines;
}

bool sender::await_news(int input_fd, rds::timeout limit) {
  // The socket itself is watched only for hanging up.
  std::array<pollfd, 4> watched{{{input_fd, POLLIN, 0},
                                 {socket_.fd(), 0, 0},
                                 {event_fd_, POLLIN, 0},
                                 {stop_signal::fd(), POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), limit.milliseconds()) < 0 && errno != EINTR)
    throw_failure(system_failure("cannot wait"));
  take_events();
  if (watched[1].revents != 0)
    lose_socket();
  if (stop_signal::was_caught() && !halt_cause_)
    halt_cause_ = "interrupted";
  return watched[0].revents != 0;
}

void sender::await_destination() {
  await_news(-1, patience_.remaining());
  halt_if_out_of_patience();
}

void sender::halt_if_out_of_patience() {
  if (!halt_cause_ && patience_.has_passed())
    halt_cause_ = fmt::format("timed out after {} s: {}", patience_.length_seconds(),
                              why_silent(socket_, destination_));
}

void sender::take_events() try {
  const std::uint64_t before = tally_.outstanding();
  while (const auto event = socket_.try_next_event())
    tally_.add(*event);
  if (tally_.outstanding() < before)
    patience_.restart();
} catch (const rds::error& problem) {
  if (!means_socket_lost(problem))
    throw;
  lose_socket();
}

void sender::lose_socket() {
  if (!halt_cause_)
    halt_cause_ = "the daemon has gone, and the socket with it";
}

} // namespace rdsd::cli
