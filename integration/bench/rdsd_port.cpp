#include "integration/bench/port.hpp"

#include "integration/harness/client.hpp"
#include "integration/harness/verdict.hpp"

namespace rdsd::bench {
namespace {

using harness::checked;

class rdsd_port final : public message_port {
public:
  rdsd_port(const harness::node& home, const std::optional<endpoint>& server)
      : socket_(harness::client::unbound(home)) {
    checked(-socket_.try_bind(home.at(0)), "rds_bind");
    if (server)
      peer_ = server->to_socket_address();
  }

  std::uint16_t number() const override { return socket_.name().port; }

  void send(std::span<const std::byte> message) override {
    checked(rds_sendto(socket_.fd(), message.data(), message.size(), 0, peer_.get(), peer_.length),
            "rds_sendto");
  }

  std::size_t receive(std::span<std::byte> buffer) override {
    return static_cast<std::size_t>(checked(rds_recvfrom(socket_.fd(), buffer.data(), buffer.size(),
                                                         MSG_TRUNC, peer_.get(), &peer_.length),
                                            "rds_recvfrom"));
  }

  void finish() override { checked(rds_flush(socket_.fd(), -1), "rds_flush"); }

private:
  harness::client socket_;
  socket_address peer_;
};

} // namespace

std::unique_ptr<message_port> open_rdsd(const harness::node& home,
                                        const std::optional<endpoint>& server) {
  return std::make_unique<rdsd_port>(home, server);
}

} // namespace rdsd::bench
