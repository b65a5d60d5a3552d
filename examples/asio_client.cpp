// Puts each line of its input to several servers, from one socket under Boost.Asio, and prints the
// replies. Each server goes at its own pace. One that fails or falls silent is given up.
//
//   rds-asio-client TIMEOUT_MS HOST:PORT... < REQUESTS
#include <rdsd/socket.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <iostream>
#include <map>

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

/// Calls `step` whenever `fd` is readable, until it returns false for want of work. The descriptor
/// is only borrowed: Asio must not read, write or close it.
class readiness {
public:
  readiness(asio::io_context& io, int fd, std::function<bool()> step)
      : descriptor_(io, fd), step_(std::move(step)) {
    wait();
  }
  ~readiness() { descriptor_.release(); }

private:
  void wait() {
    descriptor_.async_wait(asio::posix::descriptor_base::wait_read, [this](error_code cancelled) {
      if (cancelled)
        return;
      while (step_()) {
      }
      wait();
    });
  }

  asio::posix::stream_descriptor descriptor_;
  std::function<bool()> step_;
};

class client {
public:
  client(const rds::endpoint& own, std::vector<std::string> requests,
         std::chrono::milliseconds timeout)
      : socket_(own), requests_(std::move(requests)), timeout_(timeout) {}

  /// Returns whether every server has answered every request.
  bool run(const std::vector<rds::endpoint>& servers) {
    for (const auto& server : servers)
      talks_.try_emplace(server, talk{asio::steady_timer{io_}});
    for (auto& [server, its] : talks_)
      begin_request(server, its);
    while (!talks_.empty())
      io_.run_one();
    return !has_failed_;
  }

private:
  /// One request is out at a time, so a reply needs no number.
  struct talk {
    asio::steady_timer timer;
    std::size_t answered = 0;
    bool awaits_room = false;
  };

  void begin_request(const rds::endpoint& server, talk& its) {
    its.timer.expires_after(timeout_);
    its.timer.async_wait([this, server, asked = its.answered](error_code cancelled) {
      // A timer that has already expired cannot be cancelled.
      if (!cancelled && talks_.contains(server) && talks_.at(server).answered == asked)
        give_up(server, "no reply in time");
    });
    send(server, its);
  }

  void send(const rds::endpoint& server, talk& its) {
    its.awaits_room =
        socket_.try_send_to(requests_[its.answered], server) != rds::send_status::sent;
  }

  bool take_reply() {
    const auto reply = socket_.try_borrow();
    const auto found = reply ? talks_.find(reply->from()) : talks_.end();
    if (found != talks_.end()) {
      auto& [server, its] = *found;
      std::cout << server << ' ' << reply->text() << '\n' << std::flush;
      if (++its.answered < requests_.size())
        begin_request(server, its);
      else
        talks_.erase(found);
    }
    return reply.has_value();
  }

  /// Events tell of most failures long before the timer would.
  bool take_event() {
    const auto event = socket_.try_next_event();
    const auto found = event ? talks_.find(event->destination) : talks_.end();
    if (found != talks_.end()) {
      using enum rds::event_type;
      if (event->type == writable && found->second.awaits_room)
        send(found->first, found->second);
      else if (event->type == refused || event->type == in_doubt)
        give_up(event->destination, describe(event->reason));
      else if (event->type == destination_closed && event->count > 0)
        give_up(event->destination, "closed with the request unread");
    }
    return event.has_value();
  }

  void give_up(const rds::endpoint& server, std::string_view why) {
    std::cerr << server << " failed: " << why << '\n';
    socket_.cancel(server); // Or the request could still arrive, long after.
    talks_.erase(server);
    has_failed_ = true;
  }

  // Destroyed bottom-up, so Asio lets go of the descriptors before the socket closes.
  rds::socket socket_;
  asio::io_context io_;
  readiness events_{io_, socket_.enable_events(), [this] { return take_event(); }};
  readiness replies_{io_, socket_.fd(), [this] { return take_reply(); }};
  std::map<rds::endpoint, talk> talks_;
  std::vector<std::string> requests_;
  std::chrono::milliseconds timeout_;
  bool has_failed_ = false;
};

} // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: rds-asio-client TIMEOUT_MS HOST:PORT... < REQUESTS\n";
    return 2;
  }
  const std::chrono::milliseconds timeout{std::stoi(argv[1])};
  std::vector<rds::endpoint> servers;
  for (int i = 2; i < argc; ++i)
    servers.push_back(rds::endpoint::resolve(argv[i]).front());
  std::vector<std::string> requests;
  for (std::string line; std::getline(std::cin, line);)
    requests.push_back(line);
  if (requests.empty())
    return 0;
  return client{rds::source_for(servers.front()), std::move(requests), timeout}.run(servers) ? 0
                                                                                             : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
