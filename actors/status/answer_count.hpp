#pragma once

#include <cstddef>

namespace rdsd {

/// The node passes a request on to many actors, and says in `answers_due` how many will answer.
/// That may come before, among or after their answers.
class answer_count {
public:
  /// Call it for each request.
  void expect_due() { ++dues_awaited_; }
  /// These return whether all answers are in.
  bool take_due(std::size_t count) {
    --dues_awaited_;
    due_ += count;
    return is_whole();
  }
  bool take_answer() {
    ++come_;
    return is_whole();
  }
  bool is_whole() const { return dues_awaited_ == 0 && come_ == due_; }

private:
  std::size_t dues_awaited_ = 0;
  std::size_t due_ = 0;
  std::size_t come_ = 0;
};

} // namespace rdsd
