#include "integration/soak/endurance/packet_filter.hpp"

#include "integration/harness/verdict.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>

namespace rdsd::soak {
namespace {

/// Whoever is not root has rights in the user namespace that they made, but `exec` would drop them.
void keep_network_rights() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> rights{};
  constexpr std::string_view action = "cannot pass on the right to configure the private network";
  harness::checked(::syscall(SYS_capget, &header, rights.data()), action);
  rights[0].inheritable |= 1U << CAP_NET_ADMIN;
  harness::checked(::syscall(SYS_capset, &header, rights.data()), action);
  harness::checked(::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_ADMIN, 0, 0), action);
}

std::string match(std::string_view field, const std::vector<ip_address>& addresses) {
  std::string list;
  for (const auto& each : addresses)
    list += (list.empty() ? "" : ", ") + to_string(each);
  return list.empty() ? list : "ip " + std::string{field} + " { " + list + " } ";
}

} // namespace

bool packet_filter::is_available() {
  static const bool available =
      harness::private_network::is_available() &&
      harness::run({"sh", "-c", "PATH=$PATH:/usr/sbin; command -v nft && command -v ss"}).status ==
          0;
  return available;
}

packet_filter::packet_filter() {
  run({"nft", "add table ip faults ; add counter ip faults vanished ; "
              "add chain ip faults input { type filter hook input priority 0 ; }"});
}

void packet_filter::set(const std::vector<black_hole>& holes) const {
  std::string script = "flush chain ip faults input";
  for (const auto& [from, to] : holes)
    script += " ; add rule ip faults input " + match("saddr", from) + match("daddr", to) +
              "counter name vanished drop";
  run({"nft", script});
}

std::uint64_t packet_filter::dropped() const {
  constexpr std::string_view mark = "packets ";
  const auto text = run({"nft", "list counter ip faults vanished"});
  return std::stoull(text.substr(text.find(mark) + mark.size()));
}

void packet_filter::abort_connections(const ip_address& address) const {
  run({"ss", "--tcp", "--numeric", "--kill", "dst", to_string(address)});
}

std::string packet_filter::run(const std::vector<std::string>& command) const {
  std::vector<std::string> whole{"sh", "-c", "PATH=$PATH:/usr/sbin; exec \"$@\"", "sh"};
  whole.insert(whole.end(), command.begin(), command.end());
  return harness::output_of(whole, {.prepare = [this] {
                              network_.enter();
                              if (::geteuid() != 0)
                                keep_network_rights();
                            }});
}

} // namespace rdsd::soak
