#include "integration/bench/port.hpp"

#include "integration/harness/verdict.hpp"

#include <fmt/core.h>
#include <zmq.h>

namespace rdsd::bench {
namespace {

using harness::checked;

template <auto Destroy>
struct zeromq_deleter {
  void operator()(void* handle) const { Destroy(handle); }
};

/// PUSH and PULL are what ZeroMQ's own throughput test uses. DEALER spares a round trip the
/// envelope frame of REQ and REP.
int socket_type(traffic kind, bool is_server) {
  if (kind == traffic::round_trip)
    return ZMQ_DEALER;
  return is_server ? ZMQ_PULL : ZMQ_PUSH;
}

class zeromq_port final : public message_port {
public:
  zeromq_port(traffic kind, const endpoint& server)
      : context_(zmq_ctx_new()),
        socket_(zmq_socket(context_.get(), socket_type(kind, server.port == 0))) {
    const auto url = "tcp://" + to_string(server);
    if (server.port == 0)
      checked(zmq_bind(socket_.get(), url.c_str()), "zmq_bind");
    else
      checked(zmq_connect(socket_.get(), url.c_str()), "zmq_connect");
  }

  std::uint16_t number() const override {
    std::array<char, 128> text{};
    std::size_t size = text.size();
    checked(zmq_getsockopt(socket_.get(), ZMQ_LAST_ENDPOINT, text.data(), &size), "zmq_getsockopt");
    const std::string_view url{text.data()};
    return harness::value_of(parse_port(url.substr(url.rfind(':') + 1)));
  }

  void send(std::span<const std::byte> message) override {
    checked(zmq_send(socket_.get(), message.data(), message.size(), 0), "zmq_send");
  }

  std::size_t receive(std::span<std::byte> buffer) override {
    return static_cast<std::size_t>(
        checked(zmq_recv(socket_.get(), buffer.data(), buffer.size(), 0), "zmq_recv"));
  }

  void finish() override {
    socket_.reset();
    context_.reset();
  }

private:
  std::unique_ptr<void, zeromq_deleter<zmq_ctx_term>> context_;
  std::unique_ptr<void, zeromq_deleter<zmq_close>> socket_;
};

} // namespace

std::unique_ptr<message_port> open_zeromq(traffic kind, const endpoint& server) {
  return std::make_unique<zeromq_port>(kind, server);
}

std::string zeromq_version() {
  int major = 0;
  int minor = 0;
  int patch = 0;
  zmq_version(&major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

} // namespace rdsd::bench
