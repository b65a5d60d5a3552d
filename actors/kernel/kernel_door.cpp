#include "actors/kernel/kernel_door.hpp"

#include "actors/runtime/log.hpp"

namespace rdsd {
namespace {

constexpr std::chrono::seconds wind_down_within{3};
constexpr std::chrono::milliseconds check_every{1};

} // namespace

void kernel_door::on(kernel_link_offered& message) {
  const auto& link = message.link;
  const auto reject = [&link](int code, std::string why) {
    rt::tell(link.handle, link_close{{code, std::move(why)}});
  };
  if (!node_.addresses->owns(link.key.local))
    return reject(EADDRNOTAVAIL, to_string(link.key.local) + " is not this node's");
  if (node_.addresses->owns(link.key.remote))
    return reject(ELOOP, "it comes from an address of this node");
  if (const auto allowed = node_.admit_kernel(link.key.remote); !allowed)
    return reject(allowed.error().code, allowed.error().text);
  message.connection = peers_.meet_kernel(link.key, link.transport);
  if (!message.connection)
    return reject(ENOSPC, "this node is at its limit of peers or connections");
  const auto group = peers_.group_for(link.key.remote);
  if (stop_at_)
    rt::tell(group, wind_down{true});
  rt::tell(group, std::move(message));
}

void kernel_door::on(const kernel_knock& message) {
  const auto& [local, remote] = message.ends;
  if (!stop_at_ && node_.addresses->owns(local) && !node_.addresses->owns(remote))
    rt::tell(peers_.group_for(remote), message);
}

void kernel_door::on(const wind_down& /*message*/) {
  if (stop_at_)
    return;
  stop_at_ = self_.now() + wind_down_within;
  for (const auto& driver : node_.drivers)
    driver->turn_arrivals_away();
  for (const auto& group : peers_.groups())
    rt::tell(group, wind_down{peers_.has_met_kernel()});
  timer_.start(check_every);
}

void kernel_door::on(const wind_down_check& /*message*/) {
  // A link that has not said what it is may be a kernel's. Where none has ever been, one that
  // stays silent is not waited for.
  const auto& commons = *node_.commons;
  const bool is_quiet =
      commons.unfinished_kernel_work == 0 && (commons.strangers == 0 || !peers_.has_met_kernel());
  // Twice, since the work may be in the mail between two who count it.
  if (std::exchange(was_quiet_, is_quiet) && is_quiet)
    return node_.stop(false);
  if (self_.now() < stop_at_.value_or(self_.now()))
    return timer_.start(check_every);
  if (commons.unfinished_kernel_work != 0)
    log::warning("stopping with datagrams of a kernel peer that no socket had room for");
  node_.stop(false);
}

} // namespace rdsd
