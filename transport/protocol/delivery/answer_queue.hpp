#pragma once

#include "transport/protocol/delivery/datagram_source.hpp"

#include <vector>

namespace rdsd {

/// A node's answers to one port. It never changes, since packets on any thread may borrow from it.
class answer_queue final : public datagram_source {
public:
  answer_queue() = default;
  /// Those of `earlier` from index `oldest` up to `end`, and one more.
  answer_queue(const answer_queue& earlier, std::uint32_t oldest, std::uint32_t end,
               std::vector<std::byte> answer)
      : first_(oldest), answers_(earlier.answers_.begin() + (oldest - earlier.first_),
                                 earlier.answers_.begin() + (end - earlier.first_)) {
    answers_.push_back(std::make_shared<const std::vector<std::byte>>(std::move(answer)));
  }

  std::size_t read(cursor from, std::span<queued_datagram> out) const override {
    for (auto& each : out) {
      const auto& answer = *answers_.at(from.index - first_);
      each = {answer, {++from.index, 0}};
    }
    return out.size();
  }

  std::size_t bytes_between(std::uint32_t oldest, std::uint32_t end) const {
    std::size_t sum = 0;
    for (const auto& each : std::span{answers_}.subspan(oldest - first_, end - oldest))
      sum += each->size();
    return sum;
  }

private:
  std::uint32_t first_ = 0;
  std::vector<std::shared_ptr<const std::vector<std::byte>>> answers_;
};

} // namespace rdsd
