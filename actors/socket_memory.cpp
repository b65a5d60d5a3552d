#include "actors/socket_memory.hpp"

namespace rdsd {
namespace {

/// Beside the channel: the actor, the journal's entry, page tables and the kernel's socket pair.
constexpr std::uint64_t socket_overhead_bytes = 16U << 10;
/// A flow's route, its place in line, and its queues in a connection.
constexpr std::uint64_t flow_overhead_bytes = 1U << 10;
/// What a socket that is held back may still touch of its header and of chunks that it has.
constexpr std::uint64_t tolerated_growth_bytes = 1U << 20;
/// Far past the limit is twice that, and at least this much above it.
constexpr std::uint64_t least_excess_bytes = 256U << 20;

constexpr std::chrono::milliseconds measure_active_after{250};
constexpr std::chrono::seconds measure_lingering_every{2};

} // namespace

socket_memory::socket_memory(node_context& node, user_claim claim,
                             std::shared_ptr<const client_line> line, const channel::header& state,
                             std::function<void()> remind)
    : node_(node), claim_(std::move(claim)), overdraft_(claim_.account(), resource::overdraft),
      line_(std::move(line)), state_(state), timer_(*node.home, std::move(remind)) {}

void socket_memory::schedule() {
  if (is_measurable_)
    timer_.start(is_closed_ ? measure_lingering_every : measure_active_after);
}

result<> socket_memory::measure(std::uint32_t flow_slots) {
  send_reach_ = state_.send.reach;
  const auto channel_bytes = line_->channel_bytes();
  is_measurable_ = channel_bytes.has_value();
  claim_.resize(std::max(least_bytes, socket_overhead_bytes + channel_bytes.value_or(0) +
                                          flow_slots * flow_overhead_bytes));
  if (is_closed_)
    schedule();
  const auto& account = *claim_.account();
  const auto limit = account.limit(resource::memory);
  if (allowed_bytes_ && bytes() > *allowed_bytes_ + tolerated_growth_bytes &&
      account.used(resource::memory) > limit + std::max(limit, least_excess_bytes))
    return account.refusal("it has gone on growing", resource::memory);
  return {};
}

bool socket_memory::holds_back() {
  if (!claim_.account()->has_spent(resource::memory)) {
    allowed_bytes_.reset();
    return false;
  }
  allowed_bytes_ = allowed_bytes_.value_or(bytes());
  ask_for_review(); // Only a review can release a socket that is idle.
  return true;
}

bool socket_memory::admits(channel::extent pages, bool has_unread) {
  if (pages.end() <= receive_reach_)
    return true;
  const std::uint32_t more = pages.end() - std::max(receive_reach_, pages.offset);
  if (!claim_.try_add(more)) {
    ask_for_review();
    // Were nothing lent, a user's unsent datagrams could hold the memory that receiving them takes.
    if (has_unread || !overdraft_.try_add(more))
      return false;
    claim_.resize(bytes() + more);
  }
  if (allowed_bytes_)
    *allowed_bytes_ += more;
  receive_reach_ = pages.end();
  return true;
}

void socket_memory::note_trimming(bool has_unread) {
  receive_reach_ = channel::free_area_bytes;
  if (!has_unread)
    overdraft_.resize(0);
}

void socket_memory::ask_for_review() const {
  rt::tell(node_.node, review_wanted{user()});
}

} // namespace rdsd
