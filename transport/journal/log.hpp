#pragma once

#include "api/base/result.hpp"
#include "api/base/unique_fd.hpp"
#include "transport/journal/image.hpp"

#include <memory>

namespace rdsd::journal {

/// A node's journal: records in shared memory that outlives the process, and the image of them.
///
/// Records are added and then committed together, with one store. When they have piled up, the
/// image is restated in the file's other half, and the same store changes over to that.
class log {
public:
  static constexpr std::uint32_t format_version = 1;

  /// An empty journal, in a memfd.
  static result<unique_fd> create();
  /// Fails if `file` is of a later format, or damaged.
  static result<std::unique_ptr<log>> open(int file);

  /// Takes over the mapping of a journal's file.
  explicit log(std::byte* base) : base_(base) {}
  log(const log&) = delete;
  log& operator=(const log&) = delete;
  ~log();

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
  result<> replay();
  void append(const record& next);

  std::byte* base_;
  image state_;
  /// Places in the file.
  std::uint64_t end_ = 0;
  std::uint64_t committed_ = 0;
  std::uint64_t restated_bytes_ = 0;
  std::uint64_t slack_bytes_ = 256U << 10;
  std::function<void()> crash_point_;
};

} // namespace rdsd::journal
