#include "transport/rdma/doorway.hpp"

#include "transport/rdma/limits.hpp"

#include <utility>

namespace rdsd::rdma {

doorway::ticket::ticket(std::shared_ptr<doorway> door, path between, bool is_stranger,
                        std::function<void()> on_admitted)
    : door_(std::move(door)), between_(std::move(between)), on_admitted_(std::move(on_admitted)),
      is_stranger_(is_stranger) {
  if (!door_->try_to_admit(*this))
    door_->waiting_.push_back(this);
}

doorway::ticket::~ticket() {
  if (!is_admitted_) {
    door_->waiting_.remove(this);
    return;
  }
  --door_->links_;
  door_->strangers_ -= is_stranger_ ? 1 : 0;
  if (--door_->links_on_.at(between_) == 0)
    door_->links_on_.erase(between_);
  door_->admit_waiting();
}

void doorway::ticket::vouch() {
  if (!std::exchange(is_stranger_, false))
    return;
  --door_->strangers_;
  door_->admit_waiting();
}

void doorway::ticket::insist() {
  insists_ = true;
  door_->admit_waiting();
}

// Our dials leave half of the room to the peers', or all nodes might fill theirs and wait.
bool doorway::try_to_admit(ticket& next) {
  const auto most_overlaps = next.is_stranger_ ? max_overlaps : max_overlaps / 2;
  if (next.is_stranger_ && strangers_ >= max_equipped_strangers)
    return false;
  if (!next.insists_ && links_ - links_on_.size() >= most_overlaps &&
      links_on_.contains(next.between_))
    return false;
  ++links_;
  ++links_on_[next.between_];
  strangers_ += next.is_stranger_ ? 1 : 0;
  next.is_admitted_ = true;
  return true;
}

void doorway::admit_waiting() {
  waiting_.remove_if([this](ticket* each) {
    if (try_to_admit(*each))
      each->on_admitted_();
    return each->is_admitted_;
  });
}

} // namespace rdsd::rdma
