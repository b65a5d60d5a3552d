#include "transport/rdma/verbs/device_claim.hpp"

#include "transport/rdma/verbs/open_file.hpp"
#include "transport/rdma/verbs/verbs_handle.hpp"

#include <rdma/rdma_cma.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <map>
#include <span>

namespace rdsd::rdma {
namespace {

/// A claim on each device that is there.
struct claim_table {
  std::mutex lock;
  std::map<ibv_context*, std::shared_ptr<device_claim>> claims;
};

/// It is never destroyed, since the connection manager's own state may go first.
claim_table& table() {
  static auto& only = *new claim_table;
  return only;
}

std::string device_in_words(const ibv_context* context) {
  return std::string{"the RDMA device "} + ibv_get_device_name(context->device);
}

} // namespace

failure unusable_device(const ibv_context* context, int code) {
  return system_failure("cannot use " + device_in_words(context), code);
}

std::optional<failure> device_alarm::cause() const {
  const std::scoped_lock locked{lock_};
  return cause_;
}

void device_alarm::raise(const failure& cause) {
  const std::scoped_lock locked{lock_};
  cause_ = cause;
  eventfd_write(signal_.get(), 1);
}

result<std::shared_ptr<const device_claim>> device_claim::on(ibv_context* context) {
  auto& [lock, claims] = table();
  const std::scoped_lock locked{lock};
  if (!claims.contains(context)) {
    // This opens every device, so each needs a claim.
    int count = 0;
    const std::shared_ptr<ibv_context*> listing =
        verbs_handle<ibv_context*, rdma_free_devices>{rdma_get_devices(&count)};
    for (auto* each : std::span{listing.get(), listing ? static_cast<std::size_t>(count) : 0})
      if (!claims.contains(each))
        claims[each] = std::make_shared<device_claim>(each, listing);
  }
  const auto found = claims.find(context);
  if (found == claims.end())
    return device_was_removed();
  // There the kernel blocks whoever gives up a dial until TCP has, which takes minutes.
  if (context->device->transport_type == IBV_TRANSPORT_IWARP)
    return failure{EOPNOTSUPP, device_in_words(context) + " speaks iWARP, which rdsd does not use"};
  return std::shared_ptr<const device_claim>{found->second};
}

bool device_claim::review() {
  auto& [lock, claims] = table();
  const std::scoped_lock locked{lock};
  int count = 0;
  const verbs_handle<ibv_device*, ibv_free_device_list> list{ibv_get_device_list(&count)};
  if (!list) // Perhaps for lack of descriptors, which says nothing of devices.
    return !claims.empty();
  const std::span present{list.get(), static_cast<std::size_t>(count)};
  std::erase_if(claims, [&](const auto& entry) {
    const auto& [context, claim] = entry;
    claim->is_removed_ = std::ranges::count(present, context->device) == 0;
    if (claim->is_removed())
      claim->raise_alarms(device_was_removed());
    return claim->is_removed();
  });
  return count > 0;
}

result<std::shared_ptr<const device_alarm>> device_claim::add_alarm() const {
  unique_fd signal{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  if (!signal)
    return system_failure("cannot watch the RDMA device");
  const auto made = std::make_shared<device_alarm>(std::move(signal));
  const std::scoped_lock locked{alarms_lock_};
  if (is_removed_)
    return device_was_removed();
  std::erase_if(alarms_, [](const auto& each) { return each.expired(); });
  alarms_.push_back(made);
  return std::shared_ptr<const device_alarm>{made};
}

void device_claim::raise_alarms(const failure& cause) const {
  const std::scoped_lock locked{alarms_lock_};
  for (const auto& each : std::exchange(alarms_, {}))
    if (const auto alarm = each.lock())
      alarm->raise(cause);
}

// Some drivers cannot take a context from its user, and wait until its file is closed. Pages that
// their provider has mapped keep it open too.
device_claim::~device_claim() {
  if (!is_removed_)
    return;
  let_go_of_descriptor(context_->async_fd);
  let_go_of_file(context_->cmd_fd);
}

} // namespace rdsd::rdma
