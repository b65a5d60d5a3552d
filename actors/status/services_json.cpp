#include "actors/status/services_json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace rdsd {

nlohmann::ordered_json describe_services(const std::vector<service_status>& services) {
  using document = nlohmann::ordered_json;
  auto list = document::array();
  for (const auto& [terms, socket] : services) {
    const char* state = terms.is_ready ? "ready" : "not_ready";
    document redirect;
    if (terms.redirect) {
      const auto& [host, name] = *terms.redirect;
      state = "redirect";
      redirect = {{"name", name},
                  {"host", host.is_wildcard() ? document{} : document(to_string(host))}};
    }
    if (socket.member.partition() != socket.partition)
      state = "withdrawn";
    std::string hex;
    for (const char each : terms.metadata)
      hex += fmt::format("{:02x}", static_cast<unsigned char>(each));
    list.push_back({{"name", terms.name},
                    {"state", state},
                    {"address", to_string(socket.bound->address)},
                    {"port", socket.bound->port},
                    {"partition", socket.partition},
                    {"limited", socket.member.is_limited()},
                    {"class", socket.traffic_class},
                    {"class_name", socket.class_name},
                    {"metadata", terms.metadata},
                    {"metadata_hex", hex},
                    {"redirect", redirect},
                    {"socket_id", fmt::format("{:016x}", static_cast<std::uint64_t>(socket.id))},
                    {"pid", socket.pid},
                    {"uid", socket.user}});
  }
  return list;
}

} // namespace rdsd
