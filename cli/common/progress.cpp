#include "cli/common/progress.hpp"

#include "cli/common/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rdsd::cli {

void progress::update(std::uint64_t done_bytes) {
  done_bytes_ = done_bytes;
  if (!visible_ || clock::now() < next_update_)
    return;
  next_update_ = clock::now() + std::chrono::milliseconds{100};
  std::string line = size_text(done_bytes);
  if (const auto total = total_bytes_.value_or(0); total > 0 && done_bytes <= total)
    line += fmt::format(" of {} ({:.0f}%)", size_text(total),
                        100 * static_cast<double>(done_bytes) / static_cast<double>(total));
  show_passing_line(fmt::format("{}, {}/s", line, size_text(bytes_per_second())));
}

void progress::finish(std::string_view verb) const {
  if (visible_)
    notice(fmt::format("{} {} in {:.2f} s, {}/s", verb, size_text(done_bytes_), seconds(),
                       size_text(bytes_per_second())));
}

double progress::seconds() const {
  return std::chrono::duration<double>{clock::now() - start_}.count();
}

std::uint64_t progress::bytes_per_second() const {
  return static_cast<std::uint64_t>(static_cast<double>(done_bytes_) / std::max(seconds(), 1e-3));
}

} // namespace rdsd::cli
