#include "transport/journal/log.hpp"

#include <fmt/core.h>

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

namespace rdsd::journal {
namespace {

constexpr std::uint64_t magic = 0x4c4e524a44534452; // "RDSDJRNL"
/// Only what is written takes memory.
constexpr std::uint64_t half_bytes = std::uint64_t{4} << 30;
constexpr std::uint64_t file_bytes = 2 * half_bytes;
/// Where a half's records begin. The header lies before those of the first.
constexpr std::uint64_t records_offset = 64;

struct header {
  std::uint64_t magic;
  std::uint32_t version;
  /// The end of the committed records, which also says which half they are in.
  std::atomic<std::uint64_t> end;
};

/// Stands before each record, which has the layout of its struct on this machine.
struct prefix {
  std::uint32_t type;
  std::uint32_t size;
};

header& header_at(std::byte* base) {
  return *reinterpret_cast<header*>(base);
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

result<unique_fd> log::create() {
  unique_fd file{memfd_create("rdsd-journal", MFD_CLOEXEC)};
  const std::array<std::uint64_t, 1> identity{magic};
  const std::uint64_t end = records_offset;
  if (!file || ftruncate(file.get(), file_bytes) != 0 ||
      pwrite(file.get(), identity.data(), sizeof identity, 0) < 0 ||
      pwrite(file.get(), &format_version, sizeof format_version, offsetof(header, version)) < 0 ||
      pwrite(file.get(), &end, sizeof end, offsetof(header, end)) < 0)
    return system_failure("cannot create a journal");
  return file;
}

result<std::unique_ptr<log>> log::open(int file) {
  std::array<std::uint32_t, 3> start{};
  struct stat found{};
  if (fstat(file, &found) != 0 || pread(file, start.data(), sizeof start, 0) < 0)
    return system_failure("cannot read the journal");
  if (std::memcmp(start.data(), &magic, sizeof magic) == 0 && start[2] != format_version)
    return failure{EPROTO, fmt::format("the journal has format {}, and this rdsd knows {}",
                                       start[2], format_version)};
  if (std::memcmp(start.data(), &magic, sizeof magic) != 0 ||
      static_cast<std::uint64_t>(found.st_size) != file_bytes)
    return failure{EPROTO, "the journal is damaged"};
  void* base = mmap(nullptr, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (base == MAP_FAILED)
    return system_failure("cannot map the journal");
  madvise(base, file_bytes, MADV_DONTDUMP);
  auto opened = std::make_unique<log>(static_cast<std::byte*>(base));
  if (auto replayed = opened->replay(); !replayed)
    return replayed.error();
  return opened;
}

log::~log() {
  munmap(base_, file_bytes);
}

result<> log::replay() {
  const failure damaged{EPROTO, "the journal is damaged"};
  committed_ = header_at(base_).end;
  if (committed_ >= file_bytes)
    return damaged;
  for (end_ = start_of_half(committed_); end_ != committed_;) {
    prefix kind{};
    std::memcpy(&kind, base_ + end_, sizeof kind);
    const auto body = std::exchange(end_, end_ + sizeof kind + kind.size) + sizeof kind;
    const auto next = end_ <= committed_ ? decode(kind, base_ + body) : std::nullopt;
    if (!next)
      return damaged;
    state_.apply(*next);
  }
  return {};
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
  if (end_ % half_bytes > 2 * restated_bytes_ + slack_bytes_) {
    end_ = start_of_half((end_ + half_bytes) % file_bytes);
    state_.restate([this](const record& each) { append(each); });
    restated_bytes_ = end_ % half_bytes;
  }
  if (crash_point_)
    crash_point_();
  header_at(base_).end = committed_ = end_;
  if (crash_point_)
    crash_point_();
}

void log::simulate(std::function<void()> crash_point, std::size_t slack_bytes) {
  crash_point_ = std::move(crash_point);
  slack_bytes_ = slack_bytes;
}

} // namespace rdsd::journal
