// A daemon's real actors, and all that a client can do to them: say anything on the control socket,
// show any descriptor, and scribble on its channels. A peer says anything too. Also what a keeper
// is told.
#include "actors/keeper/kept_socket.hpp"
#include "api/base/event_feed.hpp"
#include "api/base/service_name.hpp"
#include "api/channel/client/send_queue.hpp"
#include "tests/fuzz/peer_seeds.hpp"
#include "tests/fuzz/quiet_daemon.hpp"
#include "tests/fuzz/scribble.hpp"

#include <fcntl.h>
#include <linux/rds.h>
#include <sys/eventfd.h>

namespace rdsd::fuzz {
namespace {

using control::verb;

enum class part : std::uint8_t { daemon, keeper, count };

enum class step : std::uint8_t {
  /// These two wait for the reply, and do not.
  ask,
  say,
  hang_up,
  send,
  scribble,
  close,
  restart,
  /// On one of two links, which may be replaced first.
  peer_says,
  count,
};

/// What goes with a request: nothing, a socket of the daemon's, or something else.
enum class shown : std::uint8_t { nothing, first, second, channel, line, no_socket, two, count };

constexpr std::size_t max_client_sockets = 4;

template <class Message>
std::string_view message_text(const Message& message) {
  return text_of(std::as_bytes(std::span{&message, 1}));
}

std::size_t count_descriptors() {
  std::size_t count = 0;
  for (int fd = 0; fd < 96; ++fd)
    count += fcntl(fd, F_GETFD) >= 0 ? 1U : 0U;
  return count;
}

struct client_socket {
  unique_fd descriptor;
  unique_fd channel;
  std::shared_ptr<channel::mapping> memory;
  std::uint64_t cookie = 0;
  bool is_scribbled_on = false;
};

struct answer {
  control::reply reply;
  control::descriptors attached;
};

/// Empty if none is there.
std::optional<answer> take_answer(const unique_fd& line) {
  answer got;
  const auto buffer = std::as_writable_bytes(std::span{&got.reply, 1});
  auto size = control::receive_message(line.get(), buffer, got.attached, 0);
  if (!size && size.error().code == ECONNRESET) // What it had sent is still there.
    size = control::receive_message(line.get(), buffer, got.attached, 0);
  if (!size || *size == 0)
    return std::nullopt;
  require(*size == sizeof got.reply && got.reply.version == control::protocol_version &&
              got.reply.text.back() == '\0',
          "a reply is well formed");
  require(got.reply.error == 0 || (!got.attached[0] && got.reply.text.front() != '\0'),
          "a failure says why, and hands nothing out");
  return got;
}

class wild_client {
public:
  explicit wild_client(script& input) : input_(input), daemon_(1 + input.below(2)) {}

  void take(step next) {
    const auto choice = input_.take<std::uint8_t>();
    if (next == step::ask || next == step::say)
      speak(lines_.at(choice % lines_.size()), next == step::ask);
    else if (next == step::hang_up)
      lines_.at(choice % lines_.size()) = {};
    else if (next == step::restart)
      restart();
    else if (next == step::peer_says)
      speak_as_peer(links_.at(choice % links_.size()), choice >= 128);
    else if (!sockets_.empty())
      use(next, sockets_.begin() + static_cast<std::ptrdiff_t>(choice % sockets_.size()));
    require(!daemon_.has_failed() && daemon_.count(counter::actor_failures) == 0,
            "no input makes an actor fail");
    require(may_stop_ || !daemon_.has_stopped(), "a daemon stops only when it is asked to");
    require(has_misused_ || daemon_.count(counter::corrupt_channels) == 0,
            "requests alone do not make a channel corrupt");
  }

  /// Returns whether the daemon had found no fault with anything.
  bool finish() {
    daemon_.settle();
    const bool valid = !was_refused_ && daemon_.count(counter::bad_requests) == 0 &&
                       daemon_.count(counter::corrupt_channels) == 0 &&
                       daemon_.count(counter::malformed_frames) == 0 &&
                       daemon_.count(counter::links_rejected) == 0;
    const auto line = daemon_.connect();
    const auto served = [&](const control::request& asked, int descriptor) {
      control::send_message(line.get(), bytes_of(message_text(asked)), {descriptor, -1}, 0);
      daemon_.settle();
      auto got = take_answer(line);
      require(got && got->reply.error == 0, "another client is still served");
      return std::move(got->attached[0]);
    };
    const auto opened = served({.what = verb::open}, -1);
    served({.what = verb::bind, .address = quiet_daemon::address(1)}, opened.get());
    return valid;
  }

private:
  struct control_line {
    unique_fd connection;
    /// No request of it is without its reply.
    bool is_in_step = true;
    /// It may have been handed over for events, whose batches are no replies.
    bool may_be_feed = false;
  };

  std::array<int, 2> descriptors_for(shown what, const control_line& line) const {
    const auto socket = [this](std::size_t index) {
      return index < sockets_.size() ? sockets_[index].descriptor.get() : -1;
    };
    const auto first = std::array{-1,
                                  socket(0),
                                  socket(1),
                                  sockets_.empty() ? -1 : sockets_[0].channel.get(),
                                  line.connection.get(),
                                  no_socket_.get(),
                                  socket(0)}
                           .at(static_cast<std::size_t>(what));
    return {first, what == shown::two ? no_socket_.get() : -1};
  }

  void speak(control_line& line, bool waits) {
    if (!line.connection)
      line = {daemon_.connect()};
    const auto attached = descriptors_for(input_.pick<shown>(), line);
    const auto bytes = input_.piece().substr(0, 1024);
    control::request asked{0};
    bytes.copy(reinterpret_cast<char*>(&asked), sizeof asked);
    may_stop_ = may_stop_ || asked.what == verb::stop;
    control::send_message(line.connection.get(), bytes_of(bytes), attached, 0);
    line.is_in_step = line.is_in_step && waits;
    const bool was_feed = line.may_be_feed;
    line.may_be_feed = was_feed || asked.what == verb::watch_events;
    if (!waits)
      return;
    daemon_.settle();
    if (was_feed)
      return;
    auto got = take_answer(line.connection);
    const bool is_whole = bytes.size() >= sizeof asked &&
                          (bytes.size() == sizeof asked || control::takes_body(asked.what)) &&
                          asked.version == control::protocol_version;
    if (line.is_in_step && !bytes.empty()) {
      require(got.has_value() == (!is_whole || asked.what != verb::ring) &&
                  !take_answer(line.connection),
              "each request but a ring gets one reply");
      require(is_whole || got->reply.error == EPROTO, "a malformed request is not acted on");
    }
    line.is_in_step = line.is_in_step && is_whole;
    was_refused_ = was_refused_ || (got && got->reply.error != 0);
    if (got && got->attached[1] && sockets_.size() < max_client_sockets)
      keep(std::move(got->attached));
  }

  void keep(control::descriptors opened) {
    auto memory = channel::mapping::open(opened[1].get());
    require(static_cast<bool>(memory), "a new socket comes with its channel");
    channel::prepare_locks((*memory)->state());
    const auto cookie = (*memory)->state().cookie;
    sockets_.push_back({std::move(opened[0]), std::move(opened[1]), std::move(*memory), cookie});
  }

  void use(step next, std::vector<client_socket>::iterator socket) {
    if (next == step::close) {
      sockets_.erase(socket);
      return daemon_.settle();
    }
    has_misused_ = true;
    if (next == step::scribble) {
      socket->is_scribbled_on = true;
      scribble(*socket->memory, input_);
    } else {
      send(*socket);
    }
    if (input_.below(2) != 0)
      return;
    if (!bell_)
      bell_ = daemon_.connect();
    const control::request ring{.what = verb::ring, .cookie = socket->cookie};
    control::send_message(bell_.get(), bytes_of(message_text(ring)), {-1, -1}, 0);
    daemon_.settle();
  }

  void send(const client_socket& socket) {
    const endpoint to{quiet_daemon::address(input_.take<std::uint8_t>()),
                      input_.take<std::uint16_t>()};
    std::string payload(std::size_t{input_.take<std::uint8_t>()} * 16, 'x');
    const iovec whole{payload.data(), payload.size()};
    silent_line line;
    if (!socket.is_scribbled_on) // The library trusts its own memory.
      channel::send_queue{*socket.memory, line}.try_send(
          to, {{&whole, 1}, static_cast<std::uint32_t>(payload.size())}, true);
  }

  void speak_as_peer(unique_fd& link, bool anew) {
    if (anew || !link)
      link = daemon_.accept_link();
    const auto bytes = input_.piece();
    ::send(link.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    daemon_.settle();
  }

  void restart() {
    daemon_.restart();
    links_ = {};
    lines_ = {};
    bell_.reset();
    daemon_.settle();
  }

  script& input_;
  quiet_daemon daemon_;
  std::array<control_line, 2> lines_;
  std::array<unique_fd, 2> links_;
  unique_fd bell_;
  unique_fd no_socket_{eventfd(0, 0)};
  std::vector<client_socket> sockets_;
  bool may_stop_ = false;
  bool has_misused_ = false;
  bool was_refused_ = false;
};

bool run_daemon(script& input) {
  wild_client client{input};
  for (int steps = 0; steps < 40 && !input.is_over(); ++steps)
    client.take(input.pick<step>());
  return client.finish();
}

/// Takes all that waits on `connection`, as a keeper or a new daemon does.
bool hear_all(const unique_fd& connection, holdings& held) {
  for (;;) {
    control::descriptors attached;
    const auto said = control::keeper::hear(connection.get(), attached, MSG_DONTWAIT);
    if (!said)
      return said.error().code == EAGAIN;
    held.take(*said, std::move(attached));
  }
}

bool run_keeper_protocol(script& input) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0, "a connection can be made");
  const unique_fd daemon{ends[0]};
  const unique_fd keeper{ends[1]};
  const unique_fd any{eventfd(0, 0)};
  holdings held;
  for (int steps = 0; steps < 12 && !input.is_over(); ++steps) {
    const auto count = input.below(3);
    control::send_message(daemon.get(), bytes_of(input.piece().substr(0, 1024)),
                          {count > 0 ? any.get() : -1, count > 1 ? any.get() : -1}, 0);
    if (!hear_all(keeper, held))
      return false;
  }
  holdings successor;
  for (const auto& [id, each] : held.sockets) {
    require(each->node_end && each->channel, "a socket is held with both of its descriptors");
    require(each->send_all(keeper.get(), id) == 0 && hear_all(daemon, successor) &&
                successor.sockets.contains(id) &&
                !successor.sockets.at(id)->events_node_end == !each->events_node_end,
            "a hand-over passes on all that is held");
  }
  return true;
}

seed& put_request(seed& out, const control::request& asked, shown with = shown::nothing) {
  return out.put(step::ask, std::uint8_t{0}, with).piece(message_text(asked));
}

seed& put_send(seed& out, std::uint8_t host, std::uint16_t port) {
  return out.put(step::send, std::uint8_t{0}, host, port, std::uint8_t{2}, std::uint8_t{0});
}

/// Two bound sockets. The first has sent to the second, and to a peer that cannot be reached.
seed busy_daemon(std::uint8_t loops) {
  seed made;
  made.put(part::daemon, loops);
  for (const auto which : {shown::first, shown::second}) {
    put_request(made, {.what = verb::open});
    put_request(made,
                {.what = verb::bind,
                 .address = quiet_daemon::address(1),
                 .port = which == shown::first ? 4000U : 4001U},
                which);
  }
  put_send(made, 1, 4001);
  return put_send(made, 2, 4000);
}

seed keeper_seed() {
  using keeper_verb = control::keeper::verb;
  seed made;
  made.put(part::keeper);
  for (const auto& [what, id] : {std::pair{keeper_verb::hold_journal, 0U},
                                 {keeper_verb::hold_socket, 1U},
                                 {keeper_verb::hold_socket, 2U},
                                 {keeper_verb::hold_events, 1U},
                                 {keeper_verb::drop, 2U}})
    made.put(std::uint8_t{2})
        .piece(message_text(control::keeper::message{.what = what, .socket = socket_id{id}}));
  return made;
}

} // namespace

bool run(script& input) {
  [[maybe_unused]] static const bool has_loops = (quiet_daemon{1}, true); // They stay open.
  const auto before = count_descriptors();
  const bool valid =
      input.pick<part>() == part::daemon ? run_daemon(input) : run_keeper_protocol(input);
  require(count_descriptors() == before, "no descriptor is leaked");
  return valid;
}

std::vector<seed> seeds() {
  std::vector<seed> all{keeper_seed()};
  const auto peer = quiet_daemon::address(2);
  for (const auto what : {verb::ring, verb::share_channel, verb::share_events, verb::source_for,
                          verb::status, verb::reset_links, verb::stop, verb::enable_links,
                          verb::drain_links, verb::disable_links, verb::probe_links})
    put_request(all.emplace_back(busy_daemon(0)), {.what = what, .address = peer}, shown::first);
  for (
      const std::string_view body :
      {R"({"version":1,"method":"get","items":[{"name":"*"}]})",
       R"({"version":1,"method":"clear","items":[{"name":"*"}]})",
       R"({"version":1,"method":"set","items":[{"name":"rails/10.0.0.1/mode","value":"drained"}]})"})
    all.emplace_back(busy_daemon(1))
        .put(step::ask, std::uint8_t{0}, shown::nothing)
        .piece(std::string{message_text(control::request{.what = verb::manage})}.append(body));
  put_request(all.emplace_back(busy_daemon(0)), {.what = verb::name_class, .cookie = 8})
      .put(step::ask, std::uint8_t{0}, shown::first)
      .piece(std::string{message_text(control::request{.what = verb::find_class})} + "default");
  put_request(all.emplace_back(busy_daemon(1)), {.what = verb::watch_events})
      .put(step::ask, std::uint8_t{0}, shown::first)
      .piece(encode_poll({.wants_history = true}));
  for (const unsigned option :
       std::array<unsigned, 5>{RDS_INFO_COUNTERS, RDS_INFO_CONNECTIONS, RDS_INFO_SOCKETS,
                               RDS_INFO_SEND_MESSAGES, RDS_INFO_RECV_MESSAGES})
    put_request(all.emplace_back(busy_daemon(1)), {.what = verb::kernel_info, .port = option});
  for (const bool restarts : {false, true}) {
    auto& made = all.emplace_back(busy_daemon(restarts ? 1 : 0));
    const auto put_name = [&made](verb what, shown with, std::string_view body) {
      made.put(step::ask, std::uint8_t{0}, with)
          .piece(std::string{message_text(control::request{.what = what})}.append(body));
    };
    put_name(verb::register_name, shown::first, text_of(encode_registration({"orders"})));
    if (restarts)
      made.put(step::restart, std::uint8_t{0});
    put_name(verb::register_name, shown::second,
             text_of(encode_registration({"orders", false, true, "v=2"})));
    put_request(made, {.what = verb::status});
    put_name(verb::unregister_name, shown::second, "orders");
  }
  for (std::uint8_t field = 0; field < scribbled_fields(); field += 2) {
    auto& made = all.emplace_back(busy_daemon(field / 2));
    put_send(put_send(made, 1, ping_port), 1, 4002);
    put_scribble(made.put(step::scribble, static_cast<std::uint8_t>(field / 4)), field);
    made.put(std::uint8_t{0}, step::restart, std::uint8_t{0}, step::close, std::uint8_t{1});
  }
  for (const auto& said : peer_conversations(peer, quiet_daemon::address(1))) {
    for (const bool restarts : {false, true}) {
      auto& made = all.emplace_back(busy_daemon(restarts ? 1 : 0));
      for (const auto& each : said)
        made.put(step::peer_says, std::uint8_t{0}).piece(each);
      put_send(made, 2, 4000);
      put_scribble(made.put(step::scribble, std::uint8_t{0}), 0);
      made.put(std::uint8_t{0});
      if (restarts)
        made.put(step::restart, std::uint8_t{0});
      put_request(made, {.what = verb::status}).put(step::close, std::uint8_t{1});
    }
  }
  return all;
}

} // namespace rdsd::fuzz
