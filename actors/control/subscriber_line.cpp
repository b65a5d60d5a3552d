#include "actors/control/subscriber_line.hpp"

#include "actors/events/outlet.hpp"
#include "actors/os/linger_guard.hpp"
#include "actors/runtime/spawn.hpp"
#include "api/control/protocol.hpp"

#include <sys/epoll.h>

namespace rdsd {
namespace {

struct poll_waits {};
struct polling_allowed {};
struct poll_overdue {};

/// Further ones wait, and their batches are the fuller for it.
constexpr unsigned polls_per_round = 10;
constexpr std::chrono::milliseconds poll_round{50};
/// A subscriber that is cut off carries on when it comes back.
constexpr std::chrono::minutes longest_wait_for_poll{5};

class subscriber_line {
public:
  using handle = rt::actor_of<poll_waits, feed_answer, polling_allowed, poll_overdue>;
  static constexpr std::string_view kind = "subscriber line";

  subscriber_line(rt::self<handle> self, node_context& node, unique_fd connection, caller client,
                  rt::envelope<session_change> farewell)
      : self_(self), node_(node), connection_(std::move(connection)), client_(std::move(client)),
        who_{.from = client_.is_operator ? subscriber::origin::local_operator
                                         : subscriber::origin::local_user,
             .user = client_.seat.account()->user(),
             .number = self.handle().id()},
        farewell_(std::move(farewell)), left_(node.events->actor(), {who_}),
        pause_timer_(self.home(), self.reminder<polling_allowed>()),
        expiry_timer_(self.home(), self.reminder<poll_overdue>()) {
    listen();
    expiry_timer_.start(longest_wait_for_poll);
  }
  subscriber_line(const subscriber_line&) = delete;
  subscriber_line& operator=(const subscriber_line&) = delete;
  ~subscriber_line() {
    watch_.reset();
    close_promptly(connection_);
  }

  void on(poll_waits& /*message*/) {
    if (!watch_)
      return;
    std::array<char, max_poll_bytes + 1> bytes{};
    const auto size = receive(bytes);
    if (!size && size.error().code == EAGAIN)
      return;
    if (!size || *size == 0)
      return self_.quit();
    auto poll = parse_poll({bytes.data(), std::min(*size, bytes.size())});
    if (!poll) {
      node_.counters.add(counter::bad_requests);
      send(encode_feed_refusal(poll.error()));
      return self_.quit();
    }
    poll->is_last = false; // A line that is served takes a part of its user's share.
    expiry_timer_.cancel();
    rt::tell(node_.events->actor(), feed_polled{who_, *poll, self_.handle()});
    keep_pace();
  }

  void on(feed_answer& message) {
    // Only a client that polls without reading can fill the connection.
    if (!send(message.bytes) || message.is_refusal)
      return self_.quit();
    expiry_timer_.start(longest_wait_for_poll);
  }

  void on(polling_allowed& /*message*/) { listen(); }
  void on(poll_overdue& /*message*/) { self_.quit(); }

private:
  void listen() {
    watch_.emplace(self_.home(), connection_.get(), EPOLLIN, self_.reminder<poll_waits>());
  }

  result<std::size_t> receive(std::span<char> bytes) const {
    const linger_guard guard;
    control::descriptors unwanted;
    return control::receive_message(connection_.get(), std::as_writable_bytes(bytes), unwanted,
                                    MSG_DONTWAIT);
  }

  bool send(std::string_view bytes) const {
    return control::send_message(connection_.get(), std::as_bytes(std::span{bytes}), {-1, -1},
                                 MSG_DONTWAIT) == 0;
  }

  void keep_pace() {
    if (self_.now() >= round_ends_) {
      round_ends_ = self_.now() + poll_round;
      polls_ = 0;
    }
    if (++polls_ < polls_per_round)
      return;
    watch_.reset();
    pause_timer_.start(round_ends_ - self_.now());
  }

  rt::self<handle> self_;
  node_context& node_;
  unique_fd connection_;
  caller client_;
  subscriber who_;
  rt::envelope<session_change> farewell_;
  rt::envelope<subscriber_left> left_;
  /// Empty during a pause.
  std::optional<rt::watch> watch_;
  rt::timer pause_timer_;
  rt::timer expiry_timer_;
  rt::clock::time_point round_ends_;
  unsigned polls_ = 0;
};

} // namespace

void spawn_subscriber_line(node_context& node, unique_fd connection, caller client,
                           rt::envelope<session_change> farewell) {
  rt::spawn<subscriber_line>(*node.home, std::ref(node), std::move(connection), std::move(client),
                             std::move(farewell));
}

} // namespace rdsd
