#include "actors/control/peer_credentials.hpp"

#include "api/control/protocol.hpp"

#include <sys/socket.h>

#include <algorithm>

namespace rdsd {

binder identify_peer(int socket) {
  const auto process = control::peer_of(socket);
  std::vector<std::uint32_t> groups(32);
  const auto ask = [&] {
    auto length = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
    const bool told = getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &length) == 0;
    groups.resize(told || errno == ERANGE ? length / sizeof(gid_t) : 0);
    return told;
  };
  const bool told = ask() || (!groups.empty() && ask());
  groups.resize(told ? groups.size() : 0);
  groups.push_back(process.gid);
  std::ranges::sort(groups);
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
  return {{process.uid, std::move(groups)}, told};
}

} // namespace rdsd
