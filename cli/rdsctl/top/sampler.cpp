#include "cli/rdsctl/top/sampler.hpp"

#include "api/control/admin.hpp"
#include "cli/common/io.hpp"
#include "cli/common/terminal.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

namespace rdsd::cli::top {
namespace {

/// A daemon that takes this long is reported as silent, and again after each interval.
constexpr std::chrono::seconds silent_after{2};
/// A large node is left alone for this many times as long as it took to answer, up to a limit.
constexpr int rest_per_answer = 9;
constexpr std::chrono::seconds longest_rest{5};

} // namespace

sampler::sampler(clock::duration interval)
    : interval_(interval), asked_(value_of(control::ask_for_brief_status())),
      due_(asked_at_ + silent_after) {}

int sampler::wait_ms() const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(due_ - clock::now());
  return static_cast<int>(std::max<std::int64_t>(0, left.count()));
}

bool sampler::advance() {
  if (pollfd answer{fd(), POLLIN, 0}; poll(&answer, 1, 0) > 0) {
    take_answer();
    return true;
  }
  if (clock::now() < due_)
    return false;
  if (asked_) {
    fail("the rdsd at " + asked_->path() + " has not answered for " +
         span_text(clock::now() - asked_at_));
    return true;
  }
  auto asked = control::ask_for_brief_status();
  if (!asked) {
    fail(asked.error().text);
    return true;
  }
  asked_ = std::move(*asked);
  asked_at_ = clock::now();
  due_ = asked_at_ + silent_after;
  return false;
}

void sampler::take_answer() {
  const auto text = control::take_status(*asked_);
  const auto now = clock::now();
  asked_.reset();
  if (!text)
    return fail(text.error().text);
  before_ = std::exchange(latest_, sample{read_node_view(*text), now});
  ++answers_;
  const auto rest = complaint_.empty() ? rest_per_answer * (now - asked_at_) : clock::duration{};
  due_ = std::max(asked_at_ + interval_, now + std::min<clock::duration>(rest, longest_rest));
  complaint_.clear();
}

void sampler::fail(std::string why) {
  complaint_ = std::move(why);
  due_ = clock::now() + interval_;
}

frame sampler::current() const {
  if (has_answer())
    return compose(before_ ? &*before_ : nullptr, *latest_);
  return {{{"waiting for the daemon", emphasis::trouble}, {complaint_}}};
}

} // namespace rdsd::cli::top
