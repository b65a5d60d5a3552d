#include "cli/rdsctl/bench/line.hpp"

namespace rdsd::cli::bench {
namespace {

using namespace std::chrono_literals;

bool was_in_time(ssize_t returned) {
  if (returned < 0 && errno != ETIMEDOUT && errno != EAGAIN && errno != EINTR)
    throw rds::error{errno, rds_last_error()};
  return returned >= 0;
}

} // namespace

line::line(rds::socket bound) : socket_(std::move(bound)) {
  socket_.set_linger(0s);
  socket_.set_send_timeout(slice);
  socket_.set_receive_timeout(slice);
}

bool line::send(std::span<const char> datagram, const rds::endpoint& to) {
  return was_in_time(
      rds_sendto(socket_.fd(), datagram.data(), datagram.size(), 0, to.data(), to.size()));
}

bool line::hint(const header& head, const rds::endpoint& to) {
  std::array<char, header::size> datagram{};
  head.store(datagram);
  return socket_.try_send_to(datagram, to, {0, 60s}) == rds::send_status::sent;
}

std::optional<arrival> line::receive(int flags) {
  sockaddr_in6 from{};
  auto* name = reinterpret_cast<sockaddr*>(&from);
  socklen_t length = sizeof from;
  const auto size =
      rds_recvfrom(socket_.fd(), room_.data(), room_.size(), flags | MSG_TRUNC, name, &length);
  if (!was_in_time(size))
    return std::nullopt;
  const std::span bytes{
      room_.data(), std::cmp_less_equal(size, room_.size()) ? static_cast<std::size_t>(size) : 0};
  return arrival{header::load(bytes), bytes, {name, length}};
}

} // namespace rdsd::cli::bench
