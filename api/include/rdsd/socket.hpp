// Reliable Datagram Sockets in user space: the C++20 interface, a thin layer over <rdsd/rds.h>,
// which states each call's contract. SPDX-License-Identifier: BSD-3-Clause
//
// A call that fails throws `rds::error`, a `std::system_error`. Calls named `try_`, and those that
// take a `timeout`, tell in their result that they would have had to wait longer.
#pragma once

#include <rdsd/buffer.hpp>
#include <rdsd/detail/calls.hpp>
#include <rdsd/endpoint.hpp>
#include <rdsd/error.hpp>
#include <rdsd/in_place.hpp>
#include <rdsd/names.hpp>
#include <rdsd/rds.h>
#include <rdsd/types.hpp>

#include <poll.h>
#include <sys/time.h>

#include <array>
#include <chrono>
#include <climits>
#include <optional>
#include <utility>

namespace rds {

/// The node's address that best reaches `to`, with port 0: an address to bind.
inline endpoint source_for(const endpoint& to) {
  return detail::ask_for_endpoint([&](sockaddr* name, socklen_t* length) {
    return rds_source_for(to.data(), to.size(), name, length);
  });
}

/// Owns one socket. Threads may share it, as they may share a descriptor. Destroying it returns at
/// once; what it accepted is still sent, for as long as `set_linger` allows.
class socket {
public:
  /// A new unbound socket, closed on exec.
  socket() : fd_(detail::checked(rds_socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0))) {}
  explicit socket(const endpoint& local) : socket() { bind(local); }
  /// Bound to a numeric `ADDR:PORT`.
  explicit socket(std::string_view local) : socket(endpoint::parse(local)) {}
  /// Takes over a descriptor that `rds_socket` made.
  static socket adopt(int fd) noexcept { return socket{adopted{}, fd}; }

  socket(socket&& other) noexcept : fd_(other.release()) {}
  socket& operator=(socket&& other) noexcept {
    const socket old{adopted{}, std::exchange(fd_, other.release())};
    return *this;
  }
  ~socket() { close(); }

  /// For `poll`, `epoll` and the C interface. -1 once closed, released or moved from.
  int fd() const noexcept { return fd_; }
  [[nodiscard]] int release() noexcept { return std::exchange(fd_, -1); }
  void close() noexcept {
    if (fd_ >= 0)
      rds_close(release());
  }

  // Addresses

  /// Port 0 picks a free port.
  void bind(const endpoint& local) { detail::checked(rds_bind(fd_, local.data(), local.size())); }
  /// Records where `send` and `try_send` go.
  void connect(const endpoint& to) { detail::checked(rds_connect(fd_, to.data(), to.size())); }
  endpoint local_endpoint() const {
    return detail::ask_for_endpoint(std::bind_front(rds_getsockname, fd_));
  }
  endpoint remote_endpoint() const {
    return detail::ask_for_endpoint(std::bind_front(rds_getpeername, fd_));
  }

  // Service names

  /// Until the socket closes. For a name that it has, this replaces the options.
  void register_name(std::string_view name, const name_options& options = {}) {
    detail::register_name(fd_, name, options);
  }
  void unregister_name(std::string_view name) {
    const auto text = detail::c_string(name);
    detail::checked(rds_unregister_name(fd_, text.c_str()));
  }
  /// Looks a name up at `host`, from this socket's address and partition. It throws only if it
  /// cannot ask.
  [[nodiscard]] service resolve(std::string_view host, std::string_view name,
                                const resolve_options& options = {}) const {
    if (fd_ < 0)
      throw error{EBADF, "cannot resolve a name: the socket is closed"};
    return detail::resolve(fd_, host, name, options);
  }

  // Sending. To a flow that has stopped, each of these throws EPIPE.

  /// Waits for room. Throws ETIMEDOUT after the send timeout, and EINTR on a signal.
  template <buffers_of<const_buffer> Payload = const_buffer>
  void send_to(Payload&& payload, const endpoint& to, send_options options = {}) {
    if (!transmit(payload, &to, options, 0))
      detail::throw_last_error();
  }
  template <buffers_of<const_buffer> Payload = const_buffer>
  void send(Payload&& payload, send_options options = {}) {
    if (!transmit(payload, nullptr, options, 0))
      detail::throw_last_error();
  }
  template <buffers_of<const_buffer> Payload = const_buffer>
  [[nodiscard]] send_status try_send_to(Payload&& payload, const endpoint& to,
                                        send_options options = {}) {
    return transmit(payload, &to, options, MSG_DONTWAIT) ? send_status::sent : why_not_sent();
  }
  template <buffers_of<const_buffer> Payload = const_buffer>
  [[nodiscard]] send_status try_send(Payload&& payload, send_options options = {}) {
    return transmit(payload, nullptr, options, MSG_DONTWAIT) ? send_status::sent : why_not_sent();
  }

  // Receiving. What does not fit into `room` is lost, unless the call only peeks. Linux's
  // notifications are passed over: a program that wants them calls rds_recvmsg.

  /// Waits for a datagram. Throws ETIMEDOUT after the receive timeout, and EINTR on a signal.
  template <buffers_of<mutable_buffer> Room = mutable_buffer>
  received receive(Room&& room) {
    return *take(room, 0);
  }
  template <buffers_of<mutable_buffer> Room = mutable_buffer>
  [[nodiscard]] std::optional<received> receive(Room&& room, timeout limit) {
    const auto start = std::chrono::steady_clock::now();
    auto got = try_receive(room);
    for (timeout left = limit; !got && await_readable(left); left = rest_of(limit, start))
      got = try_receive(room);
    return got;
  }
  template <buffers_of<mutable_buffer> Room = mutable_buffer>
  [[nodiscard]] std::optional<received> try_receive(Room&& room) {
    return take(room, MSG_DONTWAIT);
  }
  template <buffers_of<mutable_buffer> Room = mutable_buffer>
  received peek(Room&& room = {}) {
    return *take(room, MSG_PEEK);
  }
  template <buffers_of<mutable_buffer> Room = mutable_buffer>
  [[nodiscard]] std::optional<received> try_peek(Room&& room = {}) {
    return take(room, MSG_PEEK | MSG_DONTWAIT);
  }

  /// Allocates room for a datagram of any size. It peeks first, so it is for a socket's only
  /// reader: if another reader leaves it a longer datagram than it saw, it throws EMSGSIZE.
  datagram receive() {
    std::string payload(peek().full_size, '\0');
    const received got = receive(payload);
    if (got.truncated())
      throw error{EMSGSIZE, "cannot receive: another reader took the datagram that was measured"};
    payload.resize(got.size);
    return {std::move(payload), got.from, got.sender_id};
  }

  // Batches

  /// Waits for room, and returns how many datagrams it has sent. That is all of them, unless
  /// something stopped one; it throws if that was the first.
  [[nodiscard]] std::size_t send_batch(std::span<const outgoing> datagrams) {
    const auto sent = detail::send_batch(fd_, datagrams, 0);
    if (sent == 0 && !datagrams.empty())
      detail::throw_last_error();
    return sent;
  }
  [[nodiscard]] std::size_t try_send_batch(std::span<const outgoing> datagrams) {
    const auto sent = detail::send_batch(fd_, datagrams, MSG_DONTWAIT);
    if (sent == 0 && !datagrams.empty())
      why_not_sent();
    return sent;
  }

  /// Waits for one datagram, and takes those behind it too: one for each room, up to 64. Returns
  /// the part of `results` that describes them.
  std::span<received> receive_batch(std::span<const mutable_buffer> rooms,
                                    std::span<received> results) {
    return detail::receive_batch(fd_, rooms, results, 0);
  }
  [[nodiscard]] std::span<received> try_receive_batch(std::span<const mutable_buffer> rooms,
                                                      std::span<received> results) {
    return detail::receive_batch(fd_, rooms, results, MSG_DONTWAIT);
  }

  // Without a copy. These wait and throw as `send_to` and `receive` do.

  [[nodiscard]] rds::claim claim(std::size_t size, const endpoint& to) {
    return *take_claim(size, &to, 0);
  }
  [[nodiscard]] rds::claim claim(std::size_t size) { return *take_claim(size, nullptr, 0); }
  [[nodiscard]] std::optional<rds::claim> try_claim(std::size_t size, const endpoint& to) {
    return take_claim(size, &to, MSG_DONTWAIT);
  }
  [[nodiscard]] std::optional<rds::claim> try_claim(std::size_t size) {
    return take_claim(size, nullptr, MSG_DONTWAIT);
  }

  [[nodiscard]] borrowed_datagram borrow() { return *take_in_place(0); }
  [[nodiscard]] std::optional<borrowed_datagram> try_borrow() {
    return take_in_place(MSG_DONTWAIT);
  }

  // Outcomes

  /// Waits until all that was sent is acknowledged. Throws if any was refused or is in doubt.
  void flush() { detail::checked(rds_flush(fd_, -1)); }
  void flush(const endpoint& to) { detail::checked(rds_flush_to(fd_, to.data(), to.size(), -1)); }
  /// The same, but false if time runs out first.
  [[nodiscard]] bool flush(timeout limit) { return in_time(rds_flush(fd_, limit.milliseconds())); }
  [[nodiscard]] bool flush(const endpoint& to, timeout limit) {
    return in_time(rds_flush_to(fd_, to.data(), to.size(), limit.milliseconds()));
  }

  /// Gives up on all that is outstanding for this address and port.
  void cancel(const endpoint& to) { detail::checked(rds_cancel(fd_, to.data(), to.size())); }

  /// Lets a flow that has stopped start again; see `stop_on_failure`.
  void resume(const endpoint& to) { detail::checked(rds_resume(fd_, to.data(), to.size())); }

  rds::backlog backlog() const { return backlog_for(nullptr, 0); }
  rds::backlog backlog(const endpoint& to) const { return backlog_for(to.data(), to.size()); }

  /// Turns on the event queue; call it before sending. Returns a descriptor of the socket's, which
  /// polls readable while an event waits.
  int enable_events() { return detail::checked(rds_event_fd(fd_)); }
  event next_event() { return *next_event(forever); }
  [[nodiscard]] std::optional<event> try_next_event() {
    return next_event(std::chrono::seconds{0});
  }
  [[nodiscard]] std::optional<event> next_event(timeout limit) {
    rds_event raw{};
    if (!in_time(rds_next_event(fd_, &raw, limit.milliseconds())))
      return std::nullopt;
    return event{event_type{raw.type}, reason{raw.reason}, raw.cookie, raw.count,
                 detail::endpoint_or_default(&raw.destination.any, raw.destination_length)};
  }

  // Options

  /// Never reused, so it tells a restarted process from its predecessor.
  std::uint64_t id() const { return option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID); }
  void report_sender_ids(bool on = true) { set_option(SOL_RDS, RDSD_RECV_SENDER_ID, int{on}); }
  /// A destination's first failure stops its flow until `resume`, so that nothing arrives after a
  /// hole. Call it before sending.
  void stop_on_failure(bool on = true) { set_option(SOL_RDS, RDSD_STOP_ON_FAILURE, int{on}); }

  /// The partition to bind in, such as "storage" or "storage=limited". Call it before `bind`.
  void set_partition(std::string_view choice) {
    const std::string text{choice.substr(0, RDSD_PARTITION_SIZE)};
    detail::checked(rds_setsockopt(fd_, SOL_RDS, RDSD_PARTITION, text.c_str(),
                                   static_cast<socklen_t>(text.size())));
  }
  /// Of a socket that is bound. A reload of the node's settings can change the level.
  rds::membership membership() const {
    const auto now = option<rds_membership>(SOL_RDS, RDSD_MEMBERSHIP);
    return {option<std::array<char, RDSD_PARTITION_SIZE>>(SOL_RDS, RDSD_PARTITION).data(),
            now.partition, member_level{now.level}};
  }

  /// The class that it sends in, as the node's operator has named it. Set it before sending.
  void set_traffic_class(std::string_view name) {
    const std::string text{name};
    detail::checked(rds_setsockopt(fd_, SOL_RDS, RDSD_CLASS, text.c_str(),
                                   static_cast<socklen_t>(text.size())));
  }
  std::string traffic_class() const {
    return option<std::array<char, RDSD_MAX_CLASS_NAME + 1>>(SOL_RDS, RDSD_CLASS).data();
  }

  std::size_t send_buffer_bytes() const { return option<unsigned>(SOL_SOCKET, SO_SNDBUF); }
  std::size_t receive_buffer_bytes() const { return option<unsigned>(SOL_SOCKET, SO_RCVBUF); }
  /// Sizes are kept from 4096 to RDSD_MAX_BUFFER.
  void set_send_buffer_bytes(std::size_t size) { set_buffer(SO_SNDBUF, size); }
  void set_receive_buffer_bytes(std::size_t size) { set_buffer(SO_RCVBUF, size); }

  void set_send_timeout(timeout limit) { set_timeout(SO_SNDTIMEO, limit); }
  void set_receive_timeout(timeout limit) { set_timeout(SO_RCVTIMEO, limit); }
  /// How long accepted datagrams outlive the socket. With 0, none leaves once it is closed or its
  /// process has died.
  void set_linger(std::chrono::seconds limit) {
    const auto seconds = std::clamp<std::chrono::seconds::rep>(limit.count(), 0, INT_MAX);
    set_option(SOL_SOCKET, SO_LINGER, linger{1, static_cast<int>(seconds)});
  }

  /// How long a call that has to wait polls before it sleeps. Half an hour or more has no end.
  void set_poll_time(std::chrono::microseconds limit) {
    set_option(SOL_RDS, RDSD_POLL_US,
               limit >= std::chrono::minutes{30}
                   ? RDSD_POLL_FOREVER
                   : static_cast<int>(std::max(limit, limit.zero()).count()));
  }
  /// The default: briefly, and only while that pays.
  void poll_adaptively() { set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_ADAPTIVE); }

  /// Any option of <rdsd/rds.h>.
  template <class Value>
  void set_option(int level, int name, const Value& value) {
    detail::checked(rds_setsockopt(fd_, level, name, &value, sizeof value));
  }
  template <class Value>
  Value option(int level, int name) const {
    Value value{};
    socklen_t length = sizeof value;
    detail::checked(rds_getsockopt(fd_, level, name, &value, &length));
    return value;
  }

private:
  struct adopted {};
  socket(adopted, int fd) noexcept : fd_(fd) {}

  template <class Payload>
  bool transmit(Payload& payload, const endpoint* to, send_options options, int flags) {
    return detail::with_iovecs<const_buffer>(payload, [&](iovec* parts, std::size_t count) {
      return detail::send_parts(fd_, parts, count, to, options, flags);
    });
  }

  static send_status why_not_sent() {
    if (errno != EAGAIN && errno != ENOBUFS)
      detail::throw_last_error();
    return errno == EAGAIN ? send_status::buffer_full : send_status::congested;
  }

  /// Empty only with MSG_DONTWAIT.
  template <class Room>
  std::optional<received> take(Room& room, int flags) {
    return detail::with_iovecs<mutable_buffer>(room, [&](iovec* parts, std::size_t count) {
      return detail::receive_parts(fd_, parts, count, flags);
    });
  }

  /// These two are empty only with MSG_DONTWAIT.
  std::optional<rds::claim> take_claim(std::size_t size, const endpoint* to, int flags) {
    void* data = nullptr;
    if (rds_claim(fd_, &data, size, flags, to != nullptr ? to->data() : nullptr,
                  to != nullptr ? to->size() : 0) == 0)
      return rds::claim{data, size};
    if (flags == 0)
      detail::throw_last_error();
    why_not_sent();
    return std::nullopt;
  }

  std::optional<borrowed_datagram> take_in_place(int flags) {
    const void* data = nullptr;
    sockaddr_in6 storage{};
    auto* name = reinterpret_cast<sockaddr*>(&storage);
    socklen_t length = sizeof storage;
    std::uint64_t sender_id = 0;
    const ssize_t size = rds_borrow(fd_, &data, flags, name, &length, &sender_id);
    if (!detail::has_received(size, flags))
      return std::nullopt;
    return borrowed_datagram{data, static_cast<std::size_t>(size), {name, length}, sender_id};
  }

  static timeout rest_of(timeout limit, std::chrono::steady_clock::time_point start) {
    const std::chrono::milliseconds whole{limit.milliseconds()};
    return whole.count() < 0 ? limit : timeout{whole - (std::chrono::steady_clock::now() - start)};
  }

  /// False once `limit` has passed.
  bool await_readable(timeout limit) const {
    pollfd watch{fd_, POLLIN, 0};
    if (::poll(&watch, 1, limit.milliseconds()) < 0) {
      const int number = errno;
      throw error{number, "cannot receive: " + std::generic_category().message(number)};
    }
    return watch.revents != 0 && limit.milliseconds() != 0;
  }

  static bool in_time(int returned) {
    if (returned < 0 && errno != ETIMEDOUT && errno != EAGAIN)
      detail::throw_last_error();
    return returned >= 0;
  }

  rds::backlog backlog_for(const sockaddr* to, socklen_t length) const {
    rds::backlog figures{};
    detail::checked(rds_get_backlog(fd_, to, length, &figures));
    return figures;
  }

  void set_buffer(int name, std::size_t size) {
    set_option(SOL_SOCKET, name, static_cast<int>(std::min<std::size_t>(size, RDSD_MAX_BUFFER)));
  }

  void set_timeout(int name, timeout limit) {
    // To the C interface, zero means for ever.
    const long total = limit.milliseconds();
    timeval value{};
    if (total >= 0)
      value = {total / 1000, total == 0 ? 1 : total % 1000 * 1000};
    set_option(SOL_SOCKET, name, value);
  }

  int fd_;
};

} // namespace rds
