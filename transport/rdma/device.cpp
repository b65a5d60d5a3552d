#include "transport/rdma/device.hpp"

#include "transport/rdma/locked_memory.hpp"
#include "transport/rdma/verbs_handle.hpp"

#include <fmt/core.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>

namespace rdsd::rdma {
namespace {

/// Destroyed bottom-up: the device loses its access before the memory goes.
struct registration {
  std::shared_ptr<ibv_pd> domain;
  std::shared_ptr<void> mapping;
  verbs_handle<ibv_mr, ibv_dereg_mr> handle;
};

result<region> register_memory(const std::shared_ptr<ibv_pd>& domain, const memory_budget& budget,
                               std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return system_failure("cannot allocate RDMA buffers");
  std::shared_ptr<void> mapping{memory, [size](void* start) { munmap(start, size); }};
  // Before Linux 5.12, copy-on-write after a fork could part us from the pages that are pinned.
  madvise(memory, size, MADV_DONTFORK);
  auto made = std::make_shared<registration>(registration{domain, std::move(mapping)});
  made->handle.reset(ibv_reg_mr(domain.get(), memory, size, IBV_ACCESS_LOCAL_WRITE));
  if (!made->handle) {
    constexpr std::string_view action = "cannot register RDMA buffers";
    // EPERM is the answer to a limit of 0.
    return errno == ENOMEM || errno == EPERM
               ? out_of_locked_memory(action, budget.used_bytes + size)
               : system_failure(action);
  }
  return region{{static_cast<std::byte*>(memory), size}, made->handle->lkey, made};
}

bool has_devices() {
  int count = 0;
  const verbs_handle<ibv_device*, ibv_free_device_list> list{ibv_get_device_list(&count)};
  return list && count > 0;
}

} // namespace

result<device_set> device_set::discover(std::size_t memory_cap_bytes) {
  if (!has_devices())
    return failure{ENODEV, "this machine has no RDMA device"};
  auto budget = plan_memory(memory_cap_bytes, claim_locked_memory());
  if (!budget)
    return budget.error();
  int count = 0;
  const verbs_handle<ibv_context*, rdma_free_devices> contexts{rdma_get_devices(&count)};
  result<> verdict = failure{ENODEV, "cannot open any RDMA device: load the rdma_ucm module, and "
                                     "allow access to /dev/infiniband"};
  device_set devices{std::move(*budget)};
  for (int i = 0; contexts && i < count && !verdict; ++i)
    verdict = devices.try_out(contexts.get()[i]);
  if (!verdict)
    return verdict.error();
  return devices;
}

result<device> device_set::open(ibv_context* context) {
  if (const auto known = open_.find(context); known != open_.end())
    return known->second;
  verbs_handle<ibv_pd, ibv_dealloc_pd> allocated{ibv_alloc_pd(context)};
  if (!allocated) {
    const int code = errno;
    return system_failure(
        fmt::format("cannot use the RDMA device {}", ibv_get_device_name(context->device)), code);
  }
  const std::shared_ptr<ibv_pd> domain = std::move(allocated);
  auto pool = std::make_shared<buffer_pool>(budget_, [domain, budget = budget_](std::size_t size) {
    return register_memory(domain, *budget, size);
  });
  return open_[context] = {context, domain, std::move(pool)};
}

result<> device_set::try_out(ibv_context* context) {
  const auto opened = open(context);
  if (!opened)
    return opened.error();
  open_.erase(context); // No link may ever use this one.
  constexpr std::size_t two_links = 2 * link_guaranteed_bytes / buffer_bytes;
  const auto account = buffer_account::open(opened->pool, {two_links, two_links});
  return account ? result<>{} : account.error();
}

} // namespace rdsd::rdma
