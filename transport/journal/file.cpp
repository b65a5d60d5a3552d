#include "transport/journal/file.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace rdsd::journal {
namespace {

constexpr std::uint64_t magic = 0x4c4e524a44534452; // "RDSDJRNL"

/// The header is followed by two banks of logs, of which one counts. Only what is written takes
/// memory.
struct header {
  std::uint64_t magic = 0;
  std::uint32_t version = 0;
  std::uint16_t bank = 0;
  std::uint16_t logs = 0;
};
static_assert(sizeof(header) == 16);

constexpr std::uint64_t header_bytes = 64U << 10;
constexpr std::uint64_t bank_bytes = max_logs * log::region_bytes;
constexpr std::uint64_t file_bytes = header_bytes + 2 * bank_bytes;

off_t offset_of(std::uint16_t bank, std::size_t index = 0) {
  return static_cast<off_t>(header_bytes + bank * bank_bytes + index * log::region_bytes);
}

result<header> read_header(int file) {
  header found;
  struct stat size{};
  if (fstat(file, &size) != 0 || pread(file, &found, sizeof found, 0) < 0)
    return system_failure("cannot read the journal");
  if (found.magic == magic && found.version != format_version)
    return failure{EPROTO, fmt::format("the journal has format {}, and this rdsd knows {}",
                                       found.version, format_version)};
  if (found.magic != magic || static_cast<std::uint64_t>(size.st_size) != file_bytes ||
      found.bank > 1 || found.logs > max_logs)
    return log::damage();
  return found;
}

/// No signal can cut so short a write in two.
bool write_header(int file, std::uint16_t bank, std::size_t logs) {
  const header changed{magic, format_version, bank, static_cast<std::uint16_t>(logs)};
  return pwrite(file, &changed, sizeof changed, 0) == sizeof changed;
}

result<std::unique_ptr<log>> map_log(int file, std::uint16_t bank, std::size_t index) {
  void* base = mmap(nullptr, log::region_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                    offset_of(bank, index));
  if (base == MAP_FAILED)
    return system_failure("cannot map the journal");
  madvise(base, log::region_bytes, MADV_DONTDUMP);
  return std::make_unique<log>(static_cast<std::byte*>(base));
}

} // namespace

result<unique_fd> create() {
  // The kernel would answer with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < file_bytes)
    return failure{EFBIG, "cannot create a journal: it is a sparse file of 1 TiB in memory, which "
                          "is above the limit on file sizes (ulimit -f)"};
  unique_fd file{memfd_create("rdsd-journal", MFD_CLOEXEC)};
  if (!file || ftruncate(file.get(), file_bytes) != 0 || !write_header(file.get(), 1, 0))
    return system_failure("cannot create a journal");
  return file;
}

result<std::vector<image>> read_all(int file) {
  const auto found = read_header(file);
  if (!found)
    return found.error();
  std::vector<image> images;
  for (std::size_t index = 0; index < found->logs; ++index) {
    const auto mapped = map_log(file, found->bank, index);
    auto replayed = mapped ? (*mapped)->replay() : mapped.error();
    if (!replayed)
      return replayed.error();
    images.push_back(std::move(*replayed));
  }
  return images;
}

result<std::vector<std::unique_ptr<log>>> begin_anew(int file, std::vector<image> shares) {
  const auto before = read_header(file);
  if (!before)
    return before.error();
  const auto bank = static_cast<std::uint16_t>(1 - before->bank);
  std::vector<std::unique_ptr<log>> logs;
  for (auto& share : shares) {
    auto mapped = map_log(file, bank, logs.size());
    if (!mapped)
      return mapped.error();
    logs.emplace_back(std::move(*mapped))->begin_with(std::move(share));
  }
  if (!write_header(file, bank, logs.size()))
    return system_failure("cannot write the journal");
  fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(before->bank), bank_bytes);
  return logs;
}

} // namespace rdsd::journal
