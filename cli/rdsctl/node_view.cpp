#include "cli/rdsctl/node_view.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace rdsd::cli {
namespace {

/// A value of the document. One that is missing, or of another type than is asked for, is empty.
class field {
public:
  explicit field(const nlohmann::json* value) : value_(value) {}

  field operator[](const char* key) const {
    return field{value_ != nullptr && value_->contains(key) ? &value_->at(key) : nullptr};
  }

  bool is_number() const { return value_ != nullptr && value_->is_number_unsigned(); }
  std::uint64_t number() const { return is_number() ? value_->get<std::uint64_t>() : 0; }
  std::chrono::microseconds us() const { return std::chrono::microseconds{number()}; }
  bool is_true() const { return value_ != nullptr && value_->is_boolean() && value_->get<bool>(); }
  std::string text() const {
    return value_ != nullptr && value_->is_string() ? value_->get<std::string>() : "";
  }

  std::vector<field> elements() const {
    std::vector<field> all;
    if (value_ != nullptr && value_->is_array())
      for (const auto& each : *value_)
        all.emplace_back(&each);
    return all;
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    for (const auto& each : elements())
      all.push_back(each.text());
    return all;
  }

  amounts numbers() const {
    amounts all;
    if (value_ != nullptr && value_->is_object())
      for (const auto& [name, value] : value_->items())
        if (value.is_number_unsigned())
          all[name] = value.get<std::uint64_t>();
    return all;
  }

private:
  const nlohmann::json* value_;
};

traffic_view read_traffic(const field& from) {
  return {from["datagrams_sent"].number(),   from["bytes_sent"].number(),
          from["datagrams_resent"].number(), from["datagrams_received"].number(),
          from["bytes_received"].number(),   from["resets"].number()};
}

backlog_view read_backlog(const field& from) {
  return {from["unacknowledged_datagrams"].number(), from["oldest_unacknowledged_us"].us(),
          from["unread_datagrams"].number(), from["unread_bytes"].number()};
}

peer_view read_peer(const field& from) {
  return {.addresses = from["addresses"].texts(),
          .state = from["state"].text(),
          .redundancy = from["redundancy"].text(),
          .last_error = from["last_error"].text(),
          .version = from["version"].text(),
          .traffic = read_traffic(from),
          .backlog = read_backlog(from),
          .round_trips = from["round_trips"]["count"].number(),
          .round_trips_us = from["round_trips"]["sum_us"].number()};
}

link_view read_link(const field& from) {
  const auto trip = from["round_trip_us"];
  return {.id = from["id"].number(),
          .rail = from["local_rail"].text(),
          .peer = from["peer"].text(),
          .transport = from["transport"].text(),
          .state = from["state"].text(),
          .mode = from["mode"].text(),
          .dialect = from["dialect"].text(),
          .security = from["security"].text(),
          .fallback_reason = from["fallback_reason"].text(),
          .last_down_reason = from["last_down_reason"].text(),
          .last_error = from["last_error"].text(),
          .round_trip = trip.is_number() ? std::optional{trip.us()} : std::nullopt,
          .traffic = read_traffic(from)};
}

socket_view read_socket(const field& from) {
  socket_view socket{.pid = from["pid"].number(),
                     .state = from["state"].text(),
                     .congested = from["congested"].is_true(),
                     .backlog = read_backlog(from)};
  if (const auto address = from["address"].text(); address.find(':') != std::string::npos)
    socket.name = fmt::format("[{}]:{}", address, from["port"].number());
  else if (!address.empty())
    socket.name = fmt::format("{}:{}", address, from["port"].number());
  std::uint64_t longest = 0;
  for (const auto& flow : from["flows"].elements()) {
    if (const auto age = flow["oldest_unacknowledged_us"].number(); age >= longest) {
      longest = age;
      socket.waits_for = flow["destination"].text();
      socket.flow_state = flow["state"].text();
    }
  }
  return socket;
}

} // namespace

std::uint64_t amount_of(const amounts& all, std::string_view name) {
  const auto found = all.find(name);
  return found == all.end() ? 0 : found->second;
}

node_view read_node_view(std::string_view text) {
  const auto document = nlohmann::json::parse(text);
  const field status{&document};
  const auto node = status["node"];
  node_view view{.version = status["version"].text(),
                 .socket = node["socket"].text(),
                 .pid = node["pid"].number(),
                 .life = fmt::format("{}/{}", node["incarnation"].text(), node["starts"].number()),
                 .reload_error = status["configuration"]["last_error"].text(),
                 .transport = node["transport"].text(),
                 .has_rdma = node["rdma"]["available"].is_true(),
                 .why_no_rdma = node["rdma"]["reason"].text(),
                 .rdma_memory_bytes = node["rdma"]["memory_limit_bytes"].number(),
                 .keys = node["keys"].texts(),
                 .key_file = node["key_file"].text(),
                 .requires_key = node["key_required"].is_true(),
                 .requires_encryption = node["encryption_required"].is_true(),
                 .user_limits = node["user_limits"].numbers(),
                 .counters = status["counters"].numbers(),
                 .discards = status["discards"].numbers(),
                 .socket_count = status["backlog"]["sockets"].number(),
                 .congested_ports = status["backlog"]["congested_ports"].number(),
                 .backlog = read_backlog(status["backlog"])};
  for (const auto& each : status["rails"].elements())
    view.rails.push_back({each["address"].text(), each["state"].text(), each["mode"].text()});
  for (const auto& each : status["peers"].elements())
    view.peers.push_back(read_peer(each));
  for (const char* list : {"links", "links_down"})
    for (const auto& each : status[list].elements())
      view.links.push_back(read_link(each));
  for (const auto& each : status["sockets"].elements())
    view.sockets.push_back(read_socket(each));
  for (const auto& each : status["users"].elements())
    view.users.push_back({each["uid"].number(), each.numbers()});
  return view;
}

} // namespace rdsd::cli
