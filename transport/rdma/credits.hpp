#pragma once

#include "api/base/result.hpp"
#include "transport/rdma/fragment.hpp"
#include "transport/rdma/limits.hpp"

#include <utility>

namespace rdsd::rdma {

/// One credit is one receive that the other end has posted, and every fragment spends one, so no
/// send finds its receiver unready. The last credit goes only to a fragment that grants some:
/// both ends can never be left with none.
class credits {
public:
  static constexpr std::uint32_t most = UINT16_MAX;

  /// What each end granted the other while connecting.
  credits(std::uint32_t ours, std::uint32_t theirs) : ours_(ours), theirs_(theirs) {}

  bool may_send(lane which) const {
    return which == lane::data ? ours_ > reserved_credits : ours_ > 1 || may_grant();
  }
  /// Whether there are receives to announce, and a credit to do it with.
  bool may_grant() const { return unannounced_ > 0 && ours_ > 0; }

  /// Pays for one fragment, and returns the credits that its header grants.
  std::uint16_t spend() {
    --ours_;
    theirs_ += unannounced_;
    return static_cast<std::uint16_t>(std::exchange(unannounced_, 0));
  }

  void on_posted(std::uint32_t receives) { unannounced_ += receives; }

  result<> on_fragment(std::uint16_t granted) {
    if (theirs_ == 0)
      return failure{EPROTO, "RDMA fragment was sent without a credit"};
    if (ours_ + granted > most)
      return failure{EPROTO, "RDMA fragment grants more credits than a link can have"};
    --theirs_;
    ours_ += granted;
    return {};
  }

private:
  std::uint32_t ours_;
  std::uint32_t theirs_;
  std::uint32_t unannounced_ = 0;
};

} // namespace rdsd::rdma
