#include "integration/harness/two_hosts.hpp"

#include <iterator>
#include <sstream>

namespace rdsd::harness {

bool two_hosts::is_available() {
  static const bool available =
      ::geteuid() == 0 && private_network::is_available() &&
      harness::run({"sh", "-c", "command -v ip && command -v ss && command -v nft"}).status == 0;
  return available;
}

two_hosts::two_hosts() {
  for (const std::size_t rail : {0U, 1U}) {
    const auto name = "rail" + std::to_string(rail);
    std::ostringstream cable;
    cable << "ip link add " << name << " type veth peer name " << name << " netns "
          << networks_[1].holder();
    run(0, cable.str());
    for (const std::size_t host : {0U, 1U}) {
      run(host, "ip address add " + to_string(address(host, rail)) + "/24 dev " + name);
      run(host, "ip link set " + name + " up");
    }
  }
  heal();
}

ip_address two_hosts::address(std::size_t host, std::size_t rail) {
  return address_of("10.0." + std::to_string(rail) + "." + std::to_string(host + 1));
}

node_options two_hosts::options(std::size_t host, std::vector<std::string> flags) const {
  return {.addresses = {address(host, 0), address(host, 1)},
          .flags = std::move(flags),
          .network = &networks_.at(host)};
}

void two_hosts::deafen(std::size_t host, std::size_t rail) const {
  run(host, "nft add rule ip faults input iifname rail" + std::to_string(rail) + " drop");
}

void two_hosts::heal() const {
  for (const std::size_t host : {0U, 1U})
    run(host, "nft add table ip faults ; flush table ip faults ; "
              "add chain ip faults input { type filter hook input priority 0 ; }");
}

void two_hosts::reset(std::size_t rail) const {
  run(0, "ss --tcp --kill dst " + to_string(address(1, rail)));
}

void two_hosts::run(std::size_t host, const std::string& command) const {
  std::istringstream text{command};
  output_of({std::istream_iterator<std::string>{text}, {}},
            {.prepare = [&] { networks_.at(host).enter(); }});
}

} // namespace rdsd::harness
