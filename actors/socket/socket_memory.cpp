#include "actors/socket/socket_memory.hpp"

namespace rdsd {
namespace {

/// Beside the channel: the actor, the journal's entry, page tables and the kernel's socket pair.
constexpr std::uint64_t socket_overhead_bytes = 16U << 10;
/// A flow's route, its place in line, and its queues in a connection.
constexpr std::uint64_t flow_overhead_bytes = 1U << 10;
/// The whole header, and what huge pages and RDMA's windows add by rounding.
constexpr std::uint64_t always_plausible_bytes = channel::send_area_offset + (4U << 20);
/// Far past the limit is twice that, and at least this much above it.
constexpr std::uint64_t least_excess_bytes = 256U << 20;

constexpr std::chrono::milliseconds measure_active_after{250};
constexpr std::chrono::seconds measure_lingering_every{2};

} // namespace

socket_memory::socket_memory(node_context& node, user_claim claim,
                             std::shared_ptr<const client_line> line, const channel::header& state,
                             std::function<void()> remind)
    : node_(node), claim_(std::move(claim)), overdraft_(claim_.account(), resource::overdraft),
      overrun_(claim_.account(), resource::overrun), line_(std::move(line)), state_(state),
      timer_(*node.home, std::move(remind)) {}

void socket_memory::schedule() {
  if (is_measurable_)
    timer_.start(is_closed_ ? measure_lingering_every : measure_active_after);
}

bool socket_memory::is_pressed() const {
  return account().used(resource::memory) >= account().limit(resource::memory) / 4 * 3;
}

void socket_memory::ask_for_review() const {
  rt::tell(node_.node, review_wanted{account().user()});
}

void socket_memory::charge(std::uint64_t amount) {
  if (claim_.resize(amount))
    ask_for_review(); // It releases the sockets that are held back.
}

result<> socket_memory::measure(const channel::send_reader& sent) {
  send_reach_ = state_.send.reach;
  const auto measured = line_->channel_bytes();
  is_measurable_ = measured.has_value();
  const auto before = std::exchange(channel_bytes_, measured.value_or(0));
  charge(std::max(least_bytes, socket_overhead_bytes + channel_bytes_ +
                                   sent.slot_count() * flow_overhead_bytes));
  if (channel_bytes_ > before && is_pressed())
    ask_for_review();
  if (!is_spent()) {
    overdraft_.resize(0);
    overrun_.resize(0);
  }
  if (is_closed_)
    schedule();
  // The reach is read last, since the library raises it before it touches the pages.
  const auto plausible_bytes =
      always_plausible_bytes + sent.plausible_reach() + receive_kept_bytes_ + receive_reach_;
  const auto limit = account().limit(resource::memory);
  if (channel_bytes_ > plausible_bytes &&
      account().used(resource::memory) > limit + std::max(limit, least_excess_bytes))
    return account().refusal("its channel was filled behind the library's back", resource::memory);
  return {};
}

void socket_memory::note_inheritance() {
  receive_kept_bytes_ =
      std::min<std::uint64_t>(line_->channel_bytes().value_or(0), channel::area_bytes);
}

channel::grant socket_memory::admit(channel::extent pages, bool has_unread, bool may_overrun) {
  auto answer = channel::grant::given;
  if (pages.end() <= receive_reach_)
    return answer;
  const std::uint32_t more = pages.end() - std::max(receive_reach_, pages.offset);
  if (!claim_.try_add(more)) {
    ask_for_review();
    // Were nothing lent, a user's unsent datagrams could hold the memory that receiving them takes.
    if (has_unread || !overdraft_.try_add(more)) {
      if (!may_overrun || !overrun_.try_add(more))
        return channel::grant::refused;
      answer = channel::grant::given_as_overrun;
    }
    charge(bytes() + more);
  }
  receive_reach_ = pages.end();
  return answer;
}

void socket_memory::note_trimming(std::uint32_t kept_bytes, bool has_unread) {
  receive_kept_bytes_ = kept_bytes;
  receive_reach_ = channel::free_area_bytes;
  overrun_.resize(std::min(overrun_.amount(), receive_kept_bytes_));
  if (!has_unread)
    overdraft_.resize(0);
}

} // namespace rdsd
