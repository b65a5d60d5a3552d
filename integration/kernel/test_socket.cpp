#include "integration/kernel/test_socket.hpp"

#include "integration/harness/traffic.hpp"
#include "integration/harness/verdict.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cstring>

namespace rdsd::harness {
namespace {

constexpr std::chrono::milliseconds glance{50};

bool means_later(int error) {
  return error == EAGAIN || error == ENOBUFS;
}

std::string stream_payload(std::uint64_t number) {
  const auto most = number % 32 == 0 ? 100'000U : number % 2 == 0 ? 12'000U : 200U;
  auto payload = random_bytes(number, sizeof number + number * 7919 % most);
  std::memcpy(payload.data(), &number, sizeof number);
  return payload;
}

} // namespace

test_socket::test_socket(const partner& other, const node* home, const endpoint& where,
                         const socket_options& options)
    : other_(other) {
  auto tos = options.tos;
  if (home != nullptr) {
    const auto& made = of_rdsd_.emplace(client::unbound(*home, SOCK_CLOEXEC));
    made.set_option(SOL_SOCKET, SO_SNDBUF, options.send_buffer);
    made.set_option(SOL_SOCKET, SO_RCVBUF, options.receive_buffer);
    if (tos != 0)
      checked(rds_ioctl(fd(), SIOCRDSSETTOS, &tos), "cannot set the TOS");
    checked(-made.try_bind(where), "cannot bind");
    return;
  }
  of_kernel_ = unique_fd{
      checked(::socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a kernel's socket")};
  const auto set = [&](int level, int option, int value) {
    checked(::setsockopt(fd(), level, option, &value, sizeof value), "cannot set an option");
  };
  set(SOL_SOCKET, SO_SNDBUFFORCE, options.send_buffer);
  set(SOL_SOCKET, SO_RCVBUFFORCE, options.receive_buffer);
  if (options.kernel_transport)
    set(SOL_RDS, SO_RDS_TRANSPORT, *options.kernel_transport);
  const auto name = where.to_socket_address();
  checked(::bind(fd(), name.get(), name.length), "cannot bind");
  if (tos != 0)
    checked(::ioctl(fd(), SIOCRDSSETTOS, &tos), "cannot set the TOS");
}

int test_socket::send_with(int flags, const endpoint& to, std::string_view payload) const {
  const auto name = to.to_socket_address();
  const auto call = of_rdsd_ ? rds_sendto : ::sendto;
  return error_of(call(fd(), payload.data(), payload.size(), flags, name.get(), name.length));
}

int test_socket::try_send(const endpoint& to, std::string_view payload) const {
  return send_with(MSG_DONTWAIT, to, payload);
}

void test_socket::send(const endpoint& to, std::string_view payload) const {
  other_.await("room to send", [&] {
    const int error = try_send(to, payload);
    if (error != 0 && !means_later(error))
      throw std::runtime_error{system_failure("cannot send", error).text};
    return error == 0;
  });
}

void test_socket::send_blocking(const endpoint& to, std::string_view payload) const {
  // No socket option limits that sleep, but a signal ends it.
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &interrupt, nullptr);
  int error = 0;
  background call{[&] { error = send_with(0, to, payload); }};
  if (!eventually([&] { return call.has_ended(); })) {
    call.signal(SIGUSR1);
    throw std::runtime_error{"a blocking send did not return"};
  }
  call.finish();
  if (error != 0)
    throw std::runtime_error{system_failure("cannot send", error).text};
}

std::optional<received_datagram> test_socket::try_receive() const {
  if (of_rdsd_)
    return of_rdsd_->try_receive();
  thread_local std::string buffer(2 << 20, '\0');
  socket_address from;
  const auto size =
      ::recvfrom(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT, from.get(), &from.length);
  if (size < 0 && errno == EAGAIN)
    return std::nullopt;
  return received_datagram{
      buffer.substr(0, static_cast<std::size_t>(checked(size, "cannot receive"))),
      endpoint::from(from.get(), from.length).value()};
}

received_datagram test_socket::receive() const {
  std::optional<received_datagram> got;
  other_.await("a datagram", [&] { return polls(fd(), POLLIN, glance) && (got = try_receive()); });
  return std::move(*got);
}

two_way_stream::two_way_stream(const partner& other, test_socket socket, const endpoint& to)
    : other_(other), socket_(std::move(socket)), to_(to) {}

void two_way_stream::await_progress() {
  await_number(other_.swap(sent_) + 2);
  other_.meet();
}

std::uint64_t two_way_stream::finish() {
  is_sending_ = false;
  sender_.finish();
  await_number(other_.swap(sent_));
  if (is_beside_rdsd())
    checked(-socket_.flush(), "cannot flush");
  other_.meet();
  is_receiving_ = false;
  receiver_.finish();
  if (socket_.try_receive())
    throw std::runtime_error{"a datagram came after the last"};
  return lost_;
}

void two_way_stream::send_all() {
  for (; is_sending_; ++sent_) {
    const auto payload = stream_payload(sent_ + 1);
    int error = 0;
    wait_for("room to send",
             [&] { return !means_later(error = socket_.try_send(to_, payload)) || !is_sending_; });
    if (means_later(error))
      return;
    if (error != 0)
      throw std::runtime_error{system_failure("cannot send", error).text};
  }
}

void two_way_stream::receive_all() {
  while (is_receiving_) {
    const auto got = socket_.try_receive();
    if (!got) {
      std::ignore = polls(socket_.fd(), POLLIN, glance);
      continue;
    }
    std::uint64_t number = 0;
    std::memcpy(&number, got->payload.data(), std::min(sizeof number, got->payload.size()));
    if (got->from != to_ || got->payload != stream_payload(number))
      throw std::runtime_error{fmt::format("datagram {} is damaged", number)};
    if (number <= last_received_)
      throw std::runtime_error{
          fmt::format("datagram {} came after {}", number, last_received_.load())};
    lost_ += number - last_received_ - 1;
    last_received_ = number;
  }
}

void two_way_stream::await_number(std::uint64_t number) {
  other_.await(fmt::format("datagram {}", number), [&] {
    for (auto* each : {&sender_, &receiver_})
      if (is_sending_ && each->has_ended())
        each->finish();
    return last_received_ >= number;
  });
}

} // namespace rdsd::harness
