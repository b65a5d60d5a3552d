#include "testing/front_desk.hpp"

#include "actors/classes/choice.hpp"
#include "actors/control/client_descriptors.hpp"
#include "api/channel/mapping.hpp"
#include "api/channel/notices.hpp"
#include "api/channel/token_gate.hpp"

#include <fmt/core.h>

#include <poll.h>

#include <cstring>

namespace rdsd::sim {
namespace {

using control::verb;

constexpr std::string_view needs_a_node =
    "in a simulated cluster that needs a node, so make the call in a scope or a program";

/// Returns true, since the request is done with.
bool answer(const unique_fd& connection, const failure& ending,
            const control::descriptors& attached = {}, const control::reply& content = {}) {
  control::descriptors shown;
  std::ignore = control::receive_message(connection.get(), {}, shown, MSG_DONTWAIT);
  control::send_reply(connection.get(), content, ending, attached);
  return true;
}

/// What a socket may ask before it has a node.
bool answer_without_node(const unique_fd& connection, const control::request& asked,
                         client_line& line, std::string_view body) {
  if (asked.what == verb::share_channel || asked.what == verb::share_events) {
    auto shared = asked.what == verb::share_channel ? line.share_channel() : line.share_events();
    return shared ? answer(connection, {}, {std::move(*shared)})
                  : answer(connection, shared.error());
  }
  const class_table classes;
  if (asked.what == verb::find_class) {
    const auto found = find_class(classes, body, geteuid());
    return found ? answer(connection, {}, {}, {.count = *found})
                 : answer(connection, found.error());
  }
  if (asked.what == verb::name_class)
    return answer(connection, {0, class_for_user(classes, 0, geteuid()).name});
  return answer(connection, {ENOTCONN, "the socket is not bound, and so on no simulated node"});
}

failure has_no_power(int code, std::string_view action, std::size_t node) {
  return {code, fmt::format("{}: the simulated node {} is powered off", action, node)};
}

} // namespace

front_desk::front_desk(world& nodes, std::string path)
    : nodes_(nodes), path_(std::move(path)), descriptors_(*nodes.enter(0).home, path_, false),
      doors_(nodes.size()), request_room_(sizeof(control::request) + control::max_body_bytes) {}

void front_desk::admit(unique_fd connection, std::optional<std::size_t> node) {
  visitors_.push_back({std::move(connection), node});
}

bool front_desk::serve() {
  std::erase_if(sockets_, [](const auto& each) {
    const auto& socket = each.second;
    return socket.line.expired() || (socket.unplaced && socket.unplaced->has_hung_up());
  });
  return visitors_.remove_if([this](visitor& each) { return attend(each); }) != 0;
}

bool front_desk::attend(visitor& client) {
  if (pollfd hang_up{client.connection.get(), 0, 0}; poll(&hang_up, 1, 0) > 0)
    return true;
  control::descriptors shown;
  const auto size = control::receive_message(client.connection.get(),
                                             std::as_writable_bytes(std::span{request_room_}),
                                             shown, MSG_DONTWAIT | MSG_PEEK);
  control::request asked;
  if (!size || *size < sizeof asked || *size > request_room_.size())
    return size || size.error().code != EAGAIN;
  std::memcpy(&asked, request_room_.data(), sizeof asked);

  if (shown[0]) {
    const auto cookie = control::cookie_of(shown[0].get());
    const auto found = cookie ? sockets_.find(*cookie) : sockets_.end();
    if (found == sockets_.end())
      return answer(client.connection, {ENETDOWN, "the simulated node has lost the socket"});
    return attend_for_socket(client, asked, found->second,
                             {request_room_.data() + sizeof asked, *size - sizeof asked});
  }
  if (asked.what != verb::open)
    return client.node ? hand_over(client, *client.node)
                       : answer(client.connection, {EADDRNOTAVAIL, std::string{needs_a_node}});
  if (client.node && !nodes_.network().is_powered(*client.node))
    return answer(client.connection, has_no_power(ENETDOWN, "cannot open a socket", *client.node));
  if (client.node && !is_serving(*client.node))
    return false;
  const auto opened = open(client.node);
  return opened ? answer(client.connection, {}, *opened)
                : answer(client.connection, opened.error());
}

bool front_desk::attend_for_socket(visitor& client, const control::request& asked,
                                   known_socket& socket, std::string_view body) {
  if (socket.node)
    return hand_over(client, *socket.node);
  if (asked.what != verb::bind)
    return answer_without_node(client.connection, asked, *socket.unplaced, body);
  const auto action =
      "cannot bind " + to_string(endpoint{asked.address, static_cast<std::uint16_t>(asked.port)});
  const auto node = nodes_.network().node_of(asked.address);
  if (!node) {
    const auto why =
        asked.address.is_wildcard() ? needs_a_node : "no simulated node has the address";
    return answer(client.connection, {EADDRNOTAVAIL, fmt::format("{}: {}", action, why)});
  }
  if (!nodes_.network().is_powered(*node))
    return answer(client.connection, has_no_power(EADDRNOTAVAIL, action, *node));
  if (is_serving(*node))
    place(socket, *node);
  return hand_over(client, *node);
}

bool front_desk::hand_over(visitor& client, std::size_t node) {
  if (!is_serving(node))
    return false;
  auto& context = nodes_.enter(node);
  if (!doors_[node])
    doors_[node] = std::make_unique<client_door>(context, descriptors_);
  doors_[node]->admit_own(std::move(client.connection));
  return true;
}

bool front_desk::is_serving(std::size_t node) const {
  return nodes_.is_up(node) && !nodes_.is_paused(node);
}

result<control::descriptors> front_desk::open(std::optional<std::size_t> node) {
  auto made = channel::mapping::create();
  if (!made)
    return made.error();
  auto& [memory, memfd] = *made;
  auto& state = memory->state();
  state.id = socket_id{nodes_.dice().any() | 1};
  auto ends = make_descriptors(descriptors_, std::move(memfd), state.id, path_);
  if (!ends)
    return ends.error();
  const auto cookie = control::cookie_of(ends->client_end.get());
  auto channel = ends->line->share_channel();
  if (!cookie || !channel)
    return cookie ? channel.error() : cookie.error();
  state.cookie = *cookie;
  // All that the library does with it is to tell one path from another.
  state.node_incarnation = node ? *node + 1 : 0;
  auto& added = sockets_[*cookie] = {memory, ends->line, std::nullopt, ends->line};
  if (node)
    place(added, *node);
  return control::descriptors{std::move(ends->client_end), std::move(*channel)};
}

void front_desk::place(known_socket& socket, std::size_t node) {
  socket.node = node;
  nodes_.add_socket(node, {.memory = socket.memory,
                           .line = std::move(socket.unplaced),
                           .pid = getpid(),
                           .user = geteuid()});
}

bool front_desk::ring(std::uint64_t cookie) {
  const auto found = sockets_.find(cookie);
  return found != sockets_.end() && found->second.node && !found->second.line.expired() &&
         nodes_.ring(*found->second.node, cookie);
}

void front_desk::note_end_of_daemon(std::size_t node) {
  doors_[node].reset();
  for (const auto& [cookie, each] : sockets_) {
    auto& state = each.memory->state();
    if (const auto line = each.line.lock();
        line && each.node == node && channel::post_absence(state))
      channel::raise_token(state.send.event_token, [&line] { line->signal_event(); });
  }
}

bool front_desk::has_datagrams_without_outcome() const {
  return std::ranges::any_of(sockets_, [](const auto& each) {
    const auto& side = each.second.memory->state().send;
    return !each.second.line.expired() && side.sent_count != side.resolved_count;
  });
}

} // namespace rdsd::sim
