// A program for the kernel's RDS, which knows nothing of rdsd. It runs under the shim.
#include "api/base/address.hpp"
#include "api/base/unique_fd.hpp"
#include "integration/bench/worker/play.hpp"
#include "integration/harness/verdict.hpp"

#include <sys/socket.h>

namespace rdsd::bench {
namespace {

socket_address address_from(const std::string& name) {
  return harness::value_of(endpoint::parse(name)).to_socket_address();
}

template <class Number>
Number checked(Number returned, const char* action) {
  if (returned < 0) [[unlikely]]
    throw std::system_error{errno, std::generic_category(), action};
  return returned;
}

/// One `sendto` or `recvfrom` per message, to or from one peer.
class libc_port {
public:
  explicit libc_port(const part& me)
      : socket_(checked(::socket(AF_RDS, SOCK_SEQPACKET, 0), "cannot make a socket")) {
    const int bytes = 4 << 20;
    if (me.shared.via == carrier::rdsd_shim_buffered)
      for (const int option : {SO_SNDBUF, SO_RCVBUF})
        checked(::setsockopt(socket_.get(), SOL_SOCKET, option, &bytes, sizeof bytes),
                "cannot size a buffer");
    const auto own = address_from(me.own_name());
    checked(::bind(socket_.get(), own.get(), own.length), "cannot bind");
    if (me.is_sender)
      peer_ = address_from(me.receiver_names().at(0));
  }

  std::string name() const {
    socket_address own;
    checked(::getsockname(socket_.get(), own.get(), &own.length), "cannot get a socket's name");
    return to_string(endpoint::from(own.get(), own.length).value());
  }

  void send(std::span<const std::byte> message, std::size_t /*receiver*/) {
    checked(::sendto(socket_.get(), message.data(), message.size(), 0, peer_.get(), peer_.length),
            "cannot send");
  }

  std::size_t receive(std::span<std::byte> buffer) {
    return static_cast<std::size_t>(checked(::recvfrom(socket_.get(), buffer.data(), buffer.size(),
                                                       MSG_TRUNC, peer_.get(), &peer_.length),
                                            "cannot receive"));
  }

private:
  unique_fd socket_;
  socket_address peer_;
};

} // namespace

void play_over_libc(const part& me) {
  play<libc_port>(me);
}

} // namespace rdsd::bench
