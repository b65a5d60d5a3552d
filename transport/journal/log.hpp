#pragma once

#include "api/base/result.hpp"
#include "transport/journal/image.hpp"

#include <memory>

namespace rdsd::journal {

/// One loop's records in the journal, and the image of them.
///
/// Records are added and then committed together, with one store. When they have piled up, the
/// image is restated in its region's other half, and the same store changes over to that.
class alignas(64) log {
public:
  static constexpr std::uint64_t region_bytes = std::uint64_t{8} << 30;

  static failure damage() { return {EPROTO, "the journal is damaged"}; }

  /// Takes over the mapping of a log's region.
  explicit log(std::byte* base) : base_(base) {}
  log(const log&) = delete;
  log& operator=(const log&) = delete;
  ~log();

  /// What the region's last writer has committed.
  result<image> replay() const;
  /// Overwrites that. Call it before adding anything.
  void begin_with(image start);

  /// With what is added and not yet committed.
  const image& state() const { return state_; }

  void add(const record& next) {
    append(next);
    state_.apply(next);
  }
  /// Call it before anything that follows from the records can be seen outside this process.
  void commit();
  void write(const record& next) {
    add(next);
    commit();
  }

  /// For a simulation: `crash_point` is called just before and just after each commit, and the
  /// image is restated once `slack_bytes` more than twice its size have been written.
  void simulate(std::function<void()> crash_point, std::size_t slack_bytes);

private:
  void restate_at(std::uint64_t place);
  void append(const record& next);

  std::byte* base_;
  image state_;
  /// Places in the region.
  std::uint64_t end_ = 0;
  std::uint64_t committed_ = 0;
  std::uint64_t restated_bytes_ = 0;
  std::uint64_t slack_bytes_ = 256U << 10;
  std::function<void()> crash_point_;
};

} // namespace rdsd::journal
