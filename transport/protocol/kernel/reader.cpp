#include "transport/protocol/kernel/reader.hpp"

#include "api/base/codec.hpp"

#include <fmt/core.h>

namespace rdsd::kernel {
namespace {

/// Numbers that come from a clock are below this for centuries, and no sum of ours wraps.
constexpr sequence max_number = sequence{1} << 63;

result<> check(const header& next) {
  if (next.length > max_message_bytes)
    return failure{EPROTO,
                   fmt::format("message of {} bytes, which is above the limit", next.length)};
  if (next.flags != flag_map && (next.number == 0 || next.number >= max_number))
    return failure{EPROTO, fmt::format("message with the impossible number {}", next.number)};
  return {};
}

std::vector<std::uint16_t> ports_in(byte_view map) {
  std::vector<std::uint16_t> ports;
  for (std::size_t i = 0; i < map.size(); ++i)
    for (auto bits = std::to_integer<unsigned>(map[i]); bits != 0; bits &= bits - 1)
      ports.push_back(
          static_cast<std::uint16_t>(i * 8 + static_cast<unsigned>(std::countr_zero(bits))));
  return ports;
}

} // namespace

std::optional<bool> opens_link(byte_view start) {
  if (start.size() < header_bytes)
    return std::nullopt;
  const auto first = header::from(start.first<header_bytes>());
  // A hello is flagged as a map too, but has another length.
  return check(first) && (first.flags != flag_map || first.length == map_bytes);
}

result<> reader::read(byte_view bytes, input& out) {
  while (!bytes.empty()) {
    if (raw_size_ < header_bytes) {
      const auto part = bytes.first(std::min(bytes.size(), header_bytes - raw_size_));
      std::ranges::copy(part, raw_.begin() + raw_size_);
      raw_size_ += part.size();
      bytes = bytes.subspan(part.size());
      if (raw_size_ < header_bytes)
        break;
      if (auto begun = begin_message(bytes.size()); !begun)
        return begun;
    }
    const auto missing = begin_ + length_prefix_bytes + current_.length - end_;
    const auto part = bytes.first(std::min(bytes.size(), missing));
    byte_writer{store_.bytes().subspan(end_)}.put(part);
    end_ += part.size();
    bytes = bytes.subspan(part.size());
    if (part.size() == missing)
      end_message(out);
  }
  if (raw_size_ < header_bytes) // An idle link holds no memory.
    store_ = {};
  return {};
}

result<> reader::begin_message(std::size_t bytes_at_hand) {
  current_ = header::from(raw_);
  if (auto valid = check(current_); !valid)
    return valid;
  if (const auto needed = length_prefix_bytes + current_.length;
      !store_ || store_.bytes().size() - end_ < needed) {
    const auto useful = std::max(needed, length_prefix_bytes + bytes_at_hand);
    store_ = block{useful > block::standard_bytes / 4 ? std::max(useful, block::standard_bytes)
                                                      : useful};
    end_ = 0;
  }
  begin_ = end_;
  byte_writer{store_.bytes().subspan(end_)}.put(current_.length);
  end_ += length_prefix_bytes;
  return {};
}

void reader::end_message(input& out) {
  raw_size_ = 0;
  const byte_view record = store_.bytes().subspan(begin_, end_ - begin_);
  if (current_.flags == flag_map) {
    if (current_.length == map_bytes) // Linux discards any other, and so do we.
      out.congested_ports = ports_in(record.subspan(length_prefix_bytes));
    end_ = begin_;
    return;
  }
  out.wants_ack = out.wants_ack || (current_.flags & flag_ack_required) != 0;
  const bool is_handshake = current_.is_probe() || current_.answers_probe();
  if (!is_handshake && !out.runs.empty() && continues(out.runs.back(), record)) {
    auto& messages = out.runs.back().messages;
    ++messages.count;
    messages.records = {messages.records.data(), messages.records.size() + record.size()};
    return;
  }
  const flow_name flow{socket_id{}, current_.source_port, current_.destination_port};
  auto& begun = out.runs.emplace_back();
  begun.messages = {segment_kind::datagrams, current_.number, 1, flow, record, store_};
  begun.retransmitted = (current_.flags & flag_retransmitted) != 0;
  begun.generation = is_handshake ? current_.generation() : 0;
}

bool reader::continues(const run& last, byte_view record) const {
  const auto& messages = last.messages;
  return messages.first + messages.count == current_.number &&
         messages.flow.source_port == current_.source_port &&
         messages.flow.destination_port == current_.destination_port &&
         last.retransmitted == ((current_.flags & flag_retransmitted) != 0) &&
         messages.records.data() + messages.records.size() == record.data();
}

} // namespace rdsd::kernel
