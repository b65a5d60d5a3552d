#include "transport/rdma/verbs/device.hpp"

#include "transport/rdma/verbs/domain.hpp"
#include "transport/rdma/verbs/locked_memory.hpp"
#include "transport/rdma/verbs/verbs_handle.hpp"

#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>

#include <algorithm>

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
    return errno == ENOMEM || errno == EPERM ? out_of_locked_memory(action, budget.used_bytes())
                                             : system_failure(action);
  }
  return region{{static_cast<std::byte*>(memory), size}, made->handle->lkey, made};
}

/// The device may only read it, and no peer is given access.
result<window> register_window(const std::shared_ptr<ibv_pd>& domain, byte_view bytes) {
  auto made = std::make_shared<registration>(registration{domain});
  made->handle.reset(
      ibv_reg_mr(domain.get(), const_cast<std::byte*>(bytes.data()), bytes.size(), 0));
  if (!made->handle)
    return system_failure("cannot register a channel for RDMA");
  return window{bytes, made->handle->lkey, made};
}

result<> try_out(ibv_context* context, const std::shared_ptr<memory_budget>& budget) {
  const auto opened = device::open(context, budget);
  if (!opened)
    return opened.error();
  constexpr std::size_t two_links = 2 * link_guaranteed_bytes / buffer_bytes;
  const auto account = buffer_account::open(opened->pool, {two_links, two_links});
  return account ? result<>{} : account.error();
}

} // namespace

result<device> device::open(ibv_context* context, const std::shared_ptr<memory_budget>& budget) {
  const auto claim = device_claim::on(context);
  if (!claim)
    return claim.error();
  auto alarm = (*claim)->add_alarm();
  if (!alarm)
    return alarm.error();
  const auto allocated = allocate_domain(context, *claim);
  if (!allocated)
    return allocated.error();
  const auto& domain = *allocated;
  ibv_device_attr abilities{};
  if (const int code = ibv_query_device(context, &abilities); code != 0)
    return unusable_device(context, code);
  fcntl(context->async_fd, F_SETFL, O_NONBLOCK);
  auto windows =
      std::make_shared<channel_windows>(budget, std::bind_front(register_window, domain));
  auto pool = std::make_shared<buffer_pool>(
      budget, [domain, budget](std::size_t size) { return register_memory(domain, *budget, size); },
      [windows] { windows->shed(); });
  return device{context,
                *claim,
                domain,
                std::move(pool),
                std::move(windows),
                std::min(static_cast<std::size_t>(abilities.max_sge), max_send_pieces),
                abilities.max_srq > 0 ? static_cast<std::size_t>(abilities.max_srq_wr) : 0,
                std::move(*alarm)};
}

result<> find_devices() {
  return device_claim::review() ? result<>{} : failure{ENODEV, "this machine has no RDMA device"};
}

result<> try_out_devices(const std::shared_ptr<memory_budget>& budget) {
  int count = 0;
  const verbs_handle<ibv_context*, rdma_free_devices> contexts{rdma_get_devices(&count)};
  result<> verdict = failure{ENODEV, "cannot open any RDMA device: load the rdma_ucm module, and "
                                     "allow access to /dev/infiniband"};
  for (int i = 0; contexts && i < count && !verdict; ++i)
    verdict = try_out(contexts.get()[i], budget);
  return verdict;
}

} // namespace rdsd::rdma
