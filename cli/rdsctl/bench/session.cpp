#include "cli/rdsctl/bench/session.hpp"

#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <thread>

namespace rdsd::cli::bench {

session::session(rds::socket bound, const rds::endpoint& server, std::chrono::milliseconds patience)
    : line_(std::move(bound)), server_(server), patience_(patience) {
  std::array<char, header::size> hello{};
  const deadline queue{patience};
  for (int tries = 1; !exchange(kind::hello, hello); ++tries) {
    if (queue.has_passed())
      fail(EBUSY,
           fmt::format("is still busy with another client after {} s", queue.length_seconds()));
    // It takes the server a few tries to notice that a client has died.
    if (constexpr int quiet_tries = 5; tries == quiet_tries)
      notice(fmt::format("waiting, since {} is busy with another client", server_.to_string()));
    std::this_thread::sleep_for(line::slice);
    next_number_ = 0;
  }
  has_turn_ = true;
}

void session::echo(std::span<char> datagram) {
  if (!exchange(kind::echo, datagram))
    fail(EPROTO, "sent a wrong answer");
}

void session::check() {
  check_outcomes(line_.socket().backlog(server_));
  while (const auto got = line_.receive(MSG_DONTWAIT))
    if (is_reply(*got))
      fail(EPROTO, "answered what was not asked");
}

void session::finish() {
  std::array<char, header::size> goodbye{};
  exchange(kind::goodbye, goodbye);
}

void session::request(kind what, std::span<char> datagram) {
  header{what, next_number_++}.store(datagram);
  if (line_.send(datagram, server_))
    return;
  for (deadline wait{patience_}; !line_.send(datagram, server_);)
    keep_waiting(wait);
}

bool session::exchange(kind what, std::span<char> datagram) {
  request(what, datagram);
  for (deadline wait{patience_};; keep_waiting(wait)) {
    const auto got = line_.receive();
    if (!got || !is_reply(*got))
      continue;
    if (got->head->what == kind::busy)
      return false;
    if (got->head->number != next_number_ - 1 || got->bytes.size() != datagram.size())
      fail(EPROTO,
           fmt::format("answered number {} of {} bytes with number {} of {}", next_number_ - 1,
                       datagram.size(), got->head->number, got->bytes.size()));
    return true;
  }
}

bool session::is_reply(const arrival& got) const {
  // A server that is bound to a wildcard may answer from another of its addresses.
  if (got.from.port() != server_.port())
    return false;
  if (!got.head || got.head->what < kind::probe)
    fail(EPROTO, "is not `rdsctl bench --serve`");
  if (got.head->version != header::our_version)
    fail(EPROTO, fmt::format("speaks version {} of the benchmark, and this is version {}",
                             got.head->version, header::our_version));
  if (got.head->what == kind::stranger)
    fail(ECONNRESET, "has dropped this client: it was restarted, or waited too long");
  if (got.head->what == kind::out_of_order)
    fail(EPROTO, fmt::format("expected number {} and got another: a datagram was lost, repeated "
                             "or reordered",
                             got.head->number));
  return got.head->what == kind::answer || got.head->what == kind::busy;
}

void session::keep_waiting(deadline& wait) {
  const auto backlog = line_.socket().backlog(server_);
  check_outcomes(backlog);
  // On a slow network, what is queued can take longer than the patience to drain.
  if (backlog.acknowledged > acknowledged_ + probes_) {
    acknowledged_ = backlog.acknowledged - probes_;
    wait.restart();
  }
  if (wait.has_passed())
    fail(ETIMEDOUT, fmt::format("did not answer within {} s: {}", wait.length_seconds(),
                                backlog.datagrams == 0 ? "a socket has the port, but does not serve"
                                                       : why_silent(line_.socket(), server_)));
  if (has_turn_ && backlog.datagrams == 0 && line_.hint({kind::probe}, server_))
    ++probes_;
}

void session::check_outcomes(const rds::backlog& backlog) {
  if (backlog.refused == 0 && backlog.in_doubt == 0)
    return;
  if (has_turn_)
    fail(ECONNRESET, "has gone");
  if (rds_flush(line_.socket().fd(), 0) < 0 && errno != ECONNREFUSED)
    throw rds::error{errno, rds_last_error()};
  fail(ECONNREFUSED, "is not served: run `rdsctl bench --serve` there");
}

void session::fail(int code, std::string_view predicate) const {
  throw_failure({code, fmt::format("{} {}", server_.to_string(), predicate)});
}

} // namespace rdsd::cli::bench
