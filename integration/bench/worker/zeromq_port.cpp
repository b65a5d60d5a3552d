#include "integration/bench/worker/play.hpp"
#include "integration/harness/verdict.hpp"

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
int socket_type(const part& me) {
  if (me.work().kind == traffic::round_trip)
    return ZMQ_DEALER;
  return me.is_sender ? ZMQ_PUSH : ZMQ_PULL;
}

/// A sender has a socket per receiver: a single PUSH would choose the receiver itself.
class zeromq_port {
public:
  explicit zeromq_port(const part& me) {
    const auto open = [&] {
      return sockets_.emplace_back(zmq_socket(context_.get(), socket_type(me))).get();
    };
    const auto own_url = (me.work().local ? "ipc://" : "tcp://") + me.own_name();
    if (!me.is_sender)
      checked(zmq_bind(open(), own_url.c_str()), "zmq_bind");
    for (const auto& url : me.receiver_names())
      checked(zmq_connect(open(), url.c_str()), "zmq_connect");
  }

  std::string name() const {
    std::array<char, 128> url{};
    std::size_t size = url.size();
    checked(zmq_getsockopt(sockets_[0].get(), ZMQ_LAST_ENDPOINT, url.data(), &size),
            "zmq_getsockopt");
    return url.data();
  }

  void send(std::span<const std::byte> message, std::size_t receiver) {
    checked(zmq_send(sockets_[receiver].get(), message.data(), message.size(), 0), "zmq_send");
  }

  std::size_t receive(std::span<std::byte> buffer) {
    return static_cast<std::size_t>(
        checked(zmq_recv(sockets_[0].get(), buffer.data(), buffer.size(), 0), "zmq_recv"));
  }

private:
  std::unique_ptr<void, zeromq_deleter<zmq_ctx_term>> context_{zmq_ctx_new()};
  std::vector<std::unique_ptr<void, zeromq_deleter<zmq_close>>> sockets_;
};

} // namespace

void play_over_zeromq(const part& me) {
  play<zeromq_port>(me);
}

} // namespace rdsd::bench
