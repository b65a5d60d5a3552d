#pragma once

#include "actors/link/stream_link.hpp"
#include "testing/core/wire.hpp"

/// What the actors see in place of the kernel's network.
namespace rdsd::sim {

class wire_stream final : public byte_stream {
public:
  wire_stream(std::shared_ptr<wire> line, std::size_t side)
      : wire_(std::move(line)), side_(side), end_(wire_->ends.at(side)) {}
  wire_stream(const wire_stream&) = delete;
  wire_stream& operator=(const wire_stream&) = delete;
  ~wire_stream() override {
    end_.closed = true;
    end_.on_ready = nullptr;
  }

  transport_kind transport() const override { return wire_->transport; }
  void start(rt::loop& /*home*/, std::function<void(bool)> on_ready) override {
    end_.on_ready = std::move(on_ready);
  }
  void want_writable(bool wanted) override { end_.wants_writable = wanted; }

  result<ends> finish_connecting() override {
    if (!wire_->established)
      return system_failure("cannot connect", ECONNREFUSED);
    return ends{{end_.address, tcp_port}, {wire_->ends.at(1 - side_).address, tcp_port}};
  }

  result<std::size_t> read(std::span<std::byte> buffer) override {
    if (end_.incoming.empty() && end_.reset)
      return system_failure("cannot read", ECONNRESET);
    const auto size = end_.incoming.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
    end_.incoming.erase(0, size);
    return size;
  }

  result<std::size_t> write(std::span<const iovec> parts) override {
    if (end_.reset)
      return system_failure("cannot write", EPIPE);
    const auto room = wire_->room(side_);
    std::size_t size = 0;
    for (const auto& part : parts) {
      const auto taken = std::min(part.iov_len, room - size);
      end_.outgoing.append(static_cast<const char*>(part.iov_base), taken);
      size += taken;
    }
    return size;
  }

private:
  std::shared_ptr<wire> wire_;
  std::size_t side_;
  wire::end& end_;
};

class wire_driver final : public link_driver {
public:
  wire_driver(transport_kind kind, std::function<void(dial_plan)> dial)
      : kind_(kind), dial_(std::move(dial)) {}

  transport_kind kind() const override { return kind_; }
  /// A simulated node listens on all of its addresses.
  result<> listen(const ip_address& /*address*/) override { return {}; }
  void stop_listening(const ip_address& /*address*/) override {}
  void dial(dial_plan plan) override { dial_(std::move(plan)); }

private:
  transport_kind kind_;
  std::function<void(dial_plan)> dial_;
};

/// One address on each of two networks, which differ in their third byte.
class two_addresses final : public host_addresses {
public:
  two_addresses(std::array<ip_address, 2> own, const std::vector<rail>& rails)
      : own_(own), rails_(rails) {}

  bool owns(const ip_address& address) override { return address == own_[0] || address == own_[1]; }

  result<ip_address> source_for(const ip_address& destination) override {
    if (const auto network = destination.bytes[14]; network < own_.size())
      return own_.at(network);
    return system_failure("cannot reach it", ENETUNREACH);
  }

  result<> claim(const ip_address& address) override {
    if (address.is_wildcard() || owns(address))
      return {};
    return failure{EADDRNOTAVAIL, "the socket is on the simulated node " + to_string(own_[0])};
  }

  std::vector<rail> survey() override { return rails_; }

private:
  std::array<ip_address, 2> own_;
  const std::vector<rail>& rails_;
};

} // namespace rdsd::sim
