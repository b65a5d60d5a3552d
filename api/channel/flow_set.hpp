#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

namespace rdsd::channel {

/// How many destinations a socket can have datagrams outstanding for at once.
inline constexpr std::uint32_t max_flows = 16384;

/// A set of flow slots in shared memory. Anyone may add to it; one party at a time takes from it.
/// All accesses are sequentially consistent: whoever takes a member sees what was written before
/// it was added, even if it was a member already.
class alignas(64) flow_set {
public:
  void add(std::uint32_t slot) {
    raise(words_[slot / 64], slot % 64);
    raise(summary_[slot / 4096], slot / 64 % 64);
  }

  /// May be true of an empty set, until the next `take_from(0)`.
  bool any() const {
    return (summary_[0].load() | summary_[1].load() | summary_[2].load() | summary_[3].load()) != 0;
  }

  /// Removes and returns the lowest member that is at least `from`.
  std::optional<std::uint32_t> take_from(std::uint32_t from) {
    while (from < max_flows) {
      const std::uint32_t word = from / 64;
      const std::uint64_t ahead = summary_[word / 64].load() >> (word % 64);
      if (ahead == 0)
        from = (word / 64 + 1) * 4096;
      else if ((ahead & 1) == 0)
        from = (word + lowest(ahead)) * 64;
      else if (const auto found = take_in_word(word, from % 64))
        return found;
      else
        from = (word + 1) * 64;
    }
    return std::nullopt;
  }

private:
  using word_type = std::atomic<std::uint64_t>;

  static std::uint64_t bit(std::uint32_t index) { return std::uint64_t{1} << index; }
  static std::uint32_t lowest(std::uint64_t bits) {
    return static_cast<std::uint32_t>(std::countr_zero(bits));
  }
  /// Looks first, so that a busy writer does not keep taking the cache line from the reader.
  static void raise(word_type& word, std::uint32_t index) {
    if ((word.load() & bit(index)) == 0)
      word.fetch_or(bit(index));
  }

  std::optional<std::uint32_t> take_in_word(std::uint32_t word, std::uint32_t from) {
    std::optional<std::uint32_t> found;
    std::uint64_t left = words_[word].load();
    if (const std::uint64_t ahead = left >> from; ahead != 0) {
      const std::uint32_t index = from + lowest(ahead);
      left = words_[word].fetch_and(~bit(index)) & ~bit(index);
      found = word * 64 + index;
    }
    if (left == 0) {
      summary_[word / 64].fetch_and(~bit(word % 64));
      if (words_[word].load() != 0) // Its adder may have seen the summary bit still set.
        raise(summary_[word / 64], word % 64);
    }
    return found;
  }

  std::array<word_type, max_flows / 4096> summary_;
  std::array<word_type, max_flows / 64> words_;
};

} // namespace rdsd::channel
