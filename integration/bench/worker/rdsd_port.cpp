#include "api/base/address.hpp"
#include "integration/bench/worker/play.hpp"
#include "integration/harness/verdict.hpp"

#include <rdsd/embedded.h>
#include <rdsd/socket.hpp>

namespace rdsd::bench {
namespace {

template <class Number>
Number checked(Number returned) {
  if (returned < 0) [[unlikely]]
    throw std::runtime_error{rds_last_error()};
  return returned;
}

/// One `rds_sendto` or `rds_recvfrom` per message.
class plain_port {
public:
  explicit plain_port(const part& me) : socket_(me.own_name()) {
    for (const auto& each : me.receiver_names())
      peers_.push_back(harness::value_of(endpoint::parse(each)).to_socket_address());
    peers_.resize(std::max<std::size_t>(peers_.size(), 1));
  }

  std::string name() const { return socket_.local_endpoint().to_string(); }

  void send(std::span<const std::byte> message, std::size_t receiver) {
    const auto& to = peers_[receiver];
    checked(rds_sendto(fd(), message.data(), message.size(), 0, to.get(), to.length));
  }

  std::size_t receive(std::span<std::byte> buffer) {
    return static_cast<std::size_t>(checked(
        rds_recvfrom(fd(), buffer.data(), buffer.size(), MSG_TRUNC, peer().get(), &peer().length)));
  }

  void finish() { socket_.flush(); }

protected:
  int fd() const { return socket_.fd(); }
  socket_address& peer() { return peers_.front(); }

private:
  rds::socket socket_;
  std::vector<socket_address> peers_;
};

class batch_port : public plain_port {
public:
  explicit batch_port(const part& me)
      : plain_port(me), message_bytes_(me.work().message_bytes), block_(batch * message_bytes_) {
    for (unsigned i = 0; i < batch; ++i) {
      parts_[i] = {&block_.bytes()[i * message_bytes_], message_bytes_};
      names_[i] = peer();
      headers_[i].msg_hdr = {.msg_name = names_[i].get(),
                             .msg_namelen = names_[i].length,
                             .msg_iov = &parts_[i],
                             .msg_iovlen = 1};
    }
  }

  void send_some(outbox& out) {
    out.stamp_all(block_.bytes(), message_bytes_);
    for (unsigned sent = 0; sent < batch;)
      sent += static_cast<unsigned>(checked(rds_sendmmsg(fd(), &headers_[sent], batch - sent, 0)));
  }

  void receive_some(inbox& in) {
    const auto count = static_cast<std::size_t>(
        checked(rds_recvmmsg(fd(), headers_.data(), batch, MSG_WAITFORONE | MSG_TRUNC, nullptr)));
    for (std::size_t i = 0; i < count; ++i)
      in.check(parts_[i].iov_base, headers_[i].msg_len);
  }

private:
  static constexpr unsigned batch = 64;

  std::size_t message_bytes_;
  message_buffer block_;
  std::array<iovec, batch> parts_{};
  std::array<socket_address, batch> names_{};
  std::array<mmsghdr, batch> headers_{};
};

/// It stamps and checks messages where they lie in the channel.
class zero_copy_port : public plain_port {
public:
  explicit zero_copy_port(const part& me)
      : plain_port(me), message_bytes_(me.work().message_bytes) {}

  void send_some(outbox& out) {
    void* room = nullptr;
    checked(rds_claim(fd(), &room, message_bytes_, 0, peer().get(), peer().length));
    out.stamp({static_cast<std::byte*>(room), message_bytes_});
    checked(rds_commit(room, message_bytes_, 0, -1));
  }

  void receive_some(inbox& in) {
    const void* message = nullptr;
    const auto size = checked(rds_borrow(fd(), &message, 0, peer().get(), &peer().length, nullptr));
    in.check(message, static_cast<std::size_t>(size));
    checked(rds_release(message));
  }

private:
  std::size_t message_bytes_;
};

/// While it lives, this process's sockets are its.
class own_node {
public:
  explicit own_node(const part& me) : is_driven_(me.shared.via == carrier::embedded_driven) {
    const auto address = to_string(harness::value_of(endpoint::parse(me.own_name())).address);
    const std::array<const char*, 5> options{"--address", address.c_str(), "--transport", "tcp",
                                             nullptr};
    node_.reset(rds_node_start(options.data(), is_driven_ ? RDSD_NODE_DRIVEN : 0));
    checked(node_ ? 0 : -1);
  }

  /// The other worker may still be waiting for an acknowledgement.
  void rest() {
    if (is_driven_)
      checked(rds_node_run(node_.get(), 0));
  }

private:
  bool is_driven_;
  std::unique_ptr<rds_node, decltype(&rds_node_stop)> node_{nullptr, rds_node_stop};
};

struct embedded_port : own_node, plain_port {
  explicit embedded_port(const part& me) : own_node(me), plain_port(me) {}
};

} // namespace

void play_over_rdsd(const part& me) {
  if (me.shared.via == carrier::rdsd_batch)
    play<batch_port>(me);
  else if (me.shared.via == carrier::rdsd_zero_copy)
    play<zero_copy_port>(me);
  else if (me.shared.via == carrier::rdsd)
    play<plain_port>(me);
  else
    play<embedded_port>(me);
}

} // namespace rdsd::bench
