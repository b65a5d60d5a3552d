#include "integration/dialect/scripted_kernel.hpp"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace rdsd::harness {
namespace {

constexpr std::uint16_t rds_tcp_port = 16385;
constexpr std::size_t header_bytes = 48;
constexpr std::size_t map_bytes = 8192;

std::string big_endian(std::uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0)
    text += static_cast<char>(value >> (8 * bytes));
  return text;
}

template <class T>
T field(std::string_view header, std::size_t offset) {
  std::uint64_t value = 0;
  for (const char each : header.substr(offset, sizeof(T)))
    value = value << 8 | static_cast<unsigned char>(each);
  return static_cast<T>(value);
}

} // namespace

kernel_message kernel_message::map_of(const std::vector<std::uint16_t>& congested_ports) {
  std::string bits(map_bytes, '\0');
  for (const auto port : congested_ports)
    bits[port / 8] = static_cast<char>(bits[port / 8] | 1 << port % 8);
  return {.payload = bits, .flags = map_flag};
}

std::string kernel_message::bytes() const {
  auto header = big_endian(number, 8) + big_endian(0, 8) + big_endian(payload.size(), 4) +
                big_endian(from, 2) + big_endian(to, 2) + big_endian(flags, 1) + big_endian(0, 7) +
                extensions;
  header.resize(header_bytes);
  return header + payload;
}

bool kernel_message::shows_congested(std::uint16_t port) const {
  return is_map() && (payload.at(port / 8) >> port % 8 & 1) != 0;
}

void kernel_wire::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent = polls(fd(), POLLOUT)
                          ? ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT)
                          : -1;
    if (sent < 0)
      throw std::runtime_error{"the node does not read its link"};
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void kernel_wire::await_tcp_ack() const {
  wait_for("TCP to acknowledge", [this] {
    int unacknowledged = -1;
    return ioctl(fd(), SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0;
  });
}

std::optional<kernel_message> kernel_wire::read() const {
  while (const auto header = read_bytes(header_bytes)) {
    auto payload = read_bytes(field<std::uint32_t>(*header, 16));
    if (!payload)
      break;
    kernel_message next{field<std::uint64_t>(*header, 0),  field<std::uint16_t>(*header, 20),
                        field<std::uint16_t>(*header, 22), std::move(*payload),
                        field<std::uint8_t>(*header, 24),  header->substr(32)};
    if (!next.is_map() || next.payload.size() == map_bytes)
      return next;
  }
  return std::nullopt;
}

void kernel_wire::reset() {
  const linger at_once{1, 0};
  setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

std::optional<std::string> kernel_wire::read_bytes(std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    if (!polls(fd(), POLLIN))
      throw std::runtime_error{"timed out waiting for the node to write"};
    const auto got = ::recv(fd(), &bytes[done], count - done, 0);
    if (got <= 0)
      return std::nullopt;
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

scripted_kernel::scripted_kernel(const ip_address& own, const ip_address& node)
    : own_(own), node_(node), listener_(tcp_listen({own, rds_tcp_port})) {}

kernel_wire scripted_kernel::call() const {
  auto wire = connect();
  wire.write(kernel_message::map_of({}).bytes());
  return wire;
}

kernel_wire scripted_kernel::answer() const {
  auto wire = accept();
  wire.write(kernel_message::map_of({}).bytes());
  return wire;
}

kernel_wire scripted_kernel::connect() const {
  return kernel_wire{tcp_connect(own_, {node_, rds_tcp_port})};
}

kernel_wire scripted_kernel::accept() const {
  if (!polls(listener_.get(), POLLIN))
    throw std::runtime_error{"timed out waiting for the node to call"};
  return kernel_wire{unique_fd{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}};
}

kernel_message scripted_kernel::next(std::uint16_t from, std::uint16_t to, std::string payload) {
  return {next_sent_++, from, to, std::move(payload)};
}

void scripted_kernel::send(const kernel_wire& wire, std::uint16_t from, std::uint16_t to,
                           std::string payload) {
  wire.write(next(from, to, std::move(payload)).bytes());
}

kernel_message
scripted_kernel::read_until(const kernel_wire& wire,
                            const std::function<bool(const kernel_message&)>& wanted) {
  while (auto message = read(wire))
    if (wanted(*message))
      return std::move(*message);
  throw std::runtime_error{"the node has ended the link"};
}

void scripted_kernel::take_and_prove(const kernel_wire& wire, std::size_t count) {
  do
    pong(wire, read_until(wire, &kernel_message::is_ping));
  while (delivered.size() < count);
}

void scripted_kernel::serve_to_the_end(const kernel_wire& wire) {
  while (const auto message = read(wire))
    if (message->is_ping())
      pong(wire, *message);
}

std::optional<kernel_message> scripted_kernel::read(const kernel_wire& wire) {
  while (auto message = wire.read()) {
    if (message->is_map())
      return message;
    EXPECT_NE(message->number, 0U) << "that would rewind the kernel";
    heard.push_back(*message);
    if (message->number < next_expected_ && (message->flags & retransmitted_flag) != 0)
      continue;
    next_expected_ = message->number + 1;
    if (message->is_data())
      delivered.push_back(message->payload);
    return message;
  }
  return std::nullopt;
}

} // namespace rdsd::harness
