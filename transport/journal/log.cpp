#include "transport/journal/log.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

namespace rdsd::journal {
namespace {

constexpr std::uint64_t half_bytes = log::region_bytes / 2;
/// Where a half's records begin. The header lies before those of the first.
constexpr std::uint64_t records_offset = 64;

struct log_header {
  /// The end of the committed records, which also says which half they are in.
  std::atomic<std::uint64_t> end;
};

/// Stands before each record, which has the layout of its struct on this machine.
struct prefix {
  std::uint32_t type;
  std::uint32_t size;
};

log_header& header_at(std::byte* base) {
  return *reinterpret_cast<log_header*>(base);
}

std::uint64_t start_of_half(std::uint64_t place) {
  return place / half_bytes * half_bytes + records_offset;
}

template <std::size_t Type = 0>
std::optional<record> decode(prefix kind, const std::byte* body) {
  if constexpr (Type == std::variant_size_v<record>) {
    return std::nullopt;
  } else {
    std::variant_alternative_t<Type, record> value;
    if (kind.type != Type || kind.size != sizeof value)
      return decode<Type + 1>(kind, body);
    std::memcpy(&value, body, sizeof value);
    return value;
  }
}

} // namespace

log::~log() {
  munmap(base_, region_bytes);
}

result<image> log::replay() const {
  const std::uint64_t committed = header_at(base_).end;
  if (committed >= region_bytes)
    return damage();
  image found;
  for (auto end = start_of_half(committed); end != committed;) {
    prefix kind{};
    std::memcpy(&kind, base_ + end, sizeof kind);
    const auto body = std::exchange(end, end + sizeof kind + kind.size) + sizeof kind;
    const auto next = end <= committed ? decode(kind, base_ + body) : std::nullopt;
    if (!next)
      return damage();
    found.apply(*next);
  }
  return found;
}

void log::begin_with(image start) {
  state_ = std::move(start);
  restate_at(records_offset);
  commit();
}

void log::restate_at(std::uint64_t place) {
  end_ = place;
  state_.restate([this](const record& each) { append(each); });
  restated_bytes_ = end_ % half_bytes;
}

void log::append(const record& next) {
  if (half_bytes - end_ % half_bytes <= 2 * sizeof(prefix) + sizeof next)
    throw std::length_error{"the journal is full"};
  std::visit(
      [&](const auto& value) {
        const prefix kind{static_cast<std::uint32_t>(next.index()), sizeof value};
        std::memcpy(base_ + end_, &kind, sizeof kind);
        std::memcpy(base_ + end_ + sizeof kind, &value, sizeof value);
        end_ += sizeof kind + sizeof value;
      },
      next);
}

void log::commit() {
  if (end_ == committed_)
    return;
  if (end_ % half_bytes > 2 * restated_bytes_ + slack_bytes_)
    restate_at(start_of_half((end_ + half_bytes) % region_bytes));
  if (crash_point_)
    crash_point_();
  committed_ = end_;
  header_at(base_).end.store(end_, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst); // No later write may move before it.
  if (crash_point_)
    crash_point_();
}

void log::simulate(std::function<void()> crash_point, std::size_t slack_bytes) {
  crash_point_ = std::move(crash_point);
  slack_bytes_ = slack_bytes;
}

} // namespace rdsd::journal
