#include "integration/bench/worker/play.hpp"

#include <nng/nng.h>
#include <nng/protocol/pair0/pair.h>

namespace rdsd::bench {
namespace {

void check(int code, const char* call) {
  if (code != 0) [[unlikely]]
    throw std::runtime_error{std::string{call} + ": " + nng_strerror(code)};
}

/// A PAIR socket, as in nng's own speed tests.
class nng_port {
public:
  explicit nng_port(const part& me) {
    check(nng_pair0_open(&socket_), "nng_pair0_open");
    if (me.is_sender) {
      check(nng_dial(socket_, me.receiver_names().at(0).c_str(), nullptr, 0), "nng_dial");
      return;
    }
    url_ = (me.work().local ? "ipc://" : "tcp://") + me.own_name();
    nng_listener listener{};
    check(nng_listen(socket_, url_.c_str(), &listener, 0), "nng_listen");
    if (int port = 0; !me.work().local) {
      check(nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port), "nng_listener_get_int");
      url_ = url_.substr(0, url_.rfind(':') + 1) + std::to_string(port);
    }
  }
  ~nng_port() { nng_close(socket_); }
  nng_port(const nng_port&) = delete;
  nng_port& operator=(const nng_port&) = delete;

  std::string name() const { return url_; }

  void send(std::span<std::byte> message, std::size_t /*receiver*/) const {
    check(nng_send(socket_, message.data(), message.size(), 0), "nng_send");
  }

  std::size_t receive(std::span<std::byte> buffer) const {
    std::size_t size = buffer.size();
    check(nng_recv(socket_, buffer.data(), &size, 0), "nng_recv");
    return size;
  }

private:
  nng_socket socket_{};
  std::string url_;
};

} // namespace

void play_over_nng(const part& me) {
  play<nng_port>(me);
}

} // namespace rdsd::bench
