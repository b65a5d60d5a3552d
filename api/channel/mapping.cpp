#include "api/channel/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace rdsd::channel {
namespace {

failure foreign() {
  return {EPROTO, "the channel is of a format that this release lacks"};
}

result<std::shared_ptr<mapping>> map(int memfd) {
  void* base = mmap(nullptr, channel_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
  if (base == MAP_FAILED)
    return system_failure("cannot map a channel");
  madvise(base, channel_bytes, MADV_DONTDUMP); // A core dump would touch every page.
  return std::make_shared<mapping>(static_cast<std::byte*>(base));
}

} // namespace

result<std::pair<std::shared_ptr<mapping>, unique_fd>> mapping::create() {
  unique_fd memfd{memfd_create("rdsd-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  // A client that could shrink the file could make the node fault.
  if (!memfd || ftruncate(memfd.get(), channel_bytes) != 0 ||
      fcntl(memfd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return system_failure("cannot create a channel");
  auto memory = map(memfd.get());
  if (!memory)
    return memory.error();
  auto& state = (*memory)->state();
  state.magic = magic;
  state.version = format_version;
  state.send_buffer = default_buffer_bytes;
  state.receive_buffer = default_buffer_bytes;
  state.linger_seconds = default_linger_seconds;
  state.receive.head.place = receive_start;
  return std::pair{std::move(*memory), std::move(memfd)};
}

result<std::shared_ptr<mapping>> mapping::adopt(int memfd) {
  struct stat file{};
  if (fstat(memfd, &file) != 0 || static_cast<std::size_t>(file.st_size) != channel_bytes)
    return foreign();
  return map(memfd);
}

result<std::shared_ptr<mapping>> mapping::open(int memfd) {
  auto memory = adopt(memfd);
  if (memory && ((*memory)->state().magic != magic || (*memory)->state().version != format_version))
    return foreign();
  return memory;
}

std::weak_ptr<const void> mapping::life_of_send_pages() const {
  const std::lock_guard lock{life_mutex_};
  if (!send_life_)
    send_life_ = std::make_shared<char>();
  return send_life_;
}

void mapping::end_life_of_send_pages() const {
  const std::lock_guard lock{life_mutex_};
  send_life_.reset();
}

mapping::~mapping() {
  send_life_.reset(); // Before another channel can be mapped here.
  munmap(base_, channel_bytes);
}

} // namespace rdsd::channel
