#pragma once

#include "actors/messages.hpp"
#include "api/channel/node/send_reader.hpp"

namespace rdsd {

/// A flow's id ends in its slot, so that either finds the other at once.
constexpr flow_id make_flow_id(std::uint64_t serial, std::uint32_t slot) {
  return flow_id{serial * channel::max_flows + slot};
}

constexpr std::uint32_t slot_of(flow_id id) {
  return static_cast<std::uint32_t>(static_cast<std::uint64_t>(id) % channel::max_flows);
}

/// Lets another actor read a channel's send area, and keeps it mapped meanwhile.
class channel_source final : public datagram_source {
public:
  explicit channel_source(std::shared_ptr<channel::mapping> memory,
                          rt::envelope<route_lost> released = {})
      : memory_(std::move(memory)), released_(std::move(released)) {}

  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    const auto sent = memory_->send_area();
    for (std::size_t i = 0; i < out.size(); ++i) {
      channel::checked_record record;
      if (!record.read(sent, from.offset)) [[unlikely]]
        return i;
      from = {from.index + 1, record.end()};
      // Each record says where the next is, and the client's core has them all in its cache.
      __builtin_prefetch(sent.at(from.offset) + look_ahead_bytes);
      out[i].payload = {sent.at(record.payload_offset()), record.header.length};
      out[i].after = from;
      out[i].terms = record.terms(sent);
    }
    return out.size();
  }

  lent_area area() const override {
    return {{memory_->send_area().at(0), channel::area_bytes}, memory_->life_of_send_pages()};
  }

  /// The payload of `count` datagrams and the place behind them, unless the area is corrupt.
  std::optional<settlement> measure(cursor from, std::uint32_t count) const {
    settlement sum{.count = count, .end = from};
    for (std::array<queued_datagram, 1> next; count > 0; --count) {
      if (read(sum.end, next) != 1)
        return std::nullopt;
      sum.payload_bytes += next[0].payload.size();
      sum.end = next[0].after;
    }
    return sum;
  }

private:
  static constexpr std::size_t look_ahead_bytes = 2048;

  std::shared_ptr<channel::mapping> memory_;
  rt::envelope<route_lost> released_;
};

} // namespace rdsd
