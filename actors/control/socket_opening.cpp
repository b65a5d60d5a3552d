#include "actors/control/socket_opening.hpp"

#include "actors/control/client_descriptors.hpp"
#include "actors/events/raise.hpp"
#include "api/channel/mapping.hpp"

#include <sys/stat.h>

namespace rdsd {

result<socket_opening> prepare_socket(node_context& node, keepers& keeper_pool) {
  if (!check_memory_reserve(node))
    return failure{ENOMEM, "cannot open a socket: the daemon is short of memory"};
  auto made = channel::mapping::create();
  if (!made)
    return made.error();
  auto& [memory, memfd] = *made;
  const socket_id id{node.draw()};
  auto ends = make_descriptors(keeper_pool, std::move(memfd), id, node.settings.socket_path);
  if (!ends)
    return ends.error();
  const auto cookie = control::cookie_of(ends->client_end.get());
  auto channel = ends->line->share_channel();
  if (!cookie || !channel)
    return cookie ? channel.error() : cookie.error();
  memory->state().id = id;
  memory->state().cookie = *cookie;
  memory->state().node_incarnation = node.incarnation;
  if (struct stat file{}; fstat(ends->client_end.get(), &file) == 0)
    memory->state().inode = file.st_ino;
  return socket_opening{{std::move(memory), std::move(ends->line), id, *cookie},
                        {std::move(ends->client_end), std::move(*channel)}};
}

} // namespace rdsd
