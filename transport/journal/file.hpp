#pragma once

#include "api/base/unique_fd.hpp"
#include "transport/journal/log.hpp"

/// A node's journal: a memfd that outlives the process, with a log for each of its loops.
namespace rdsd::journal {

inline constexpr std::uint32_t format_version = 4;
inline constexpr std::size_t max_logs = 64;

/// A journal without logs.
result<unique_fd> create();

/// What each log has committed. Fails if `file` is of another format, or damaged.
result<std::vector<image>> read_all(int file);

/// Replaces the logs with new ones that begin with `shares`, in one write.
result<std::vector<std::unique_ptr<log>>> begin_anew(int file, std::vector<image> shares);

} // namespace rdsd::journal
