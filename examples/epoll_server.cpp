// Answers any number of clients from one socket and one epoll loop. A reply is its request in upper
// case. Replies that a client has no room for wait in a queue of its own, and hold up nobody else.
//
//   rds-epoll-server ADDR:PORT
#include <rdsd/socket.hpp>

#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <deque>
#include <iostream>
#include <unordered_map>

using namespace std::chrono_literals;

namespace {

constexpr std::size_t max_request_bytes = 4096;
constexpr std::size_t max_waiting_replies = 4096;
/// So that a flood on one descriptor cannot starve the others.
constexpr int turn_length = 64;

std::string reply_to(std::string request) {
  for (char& each : request)
    each = static_cast<char>(std::toupper(static_cast<unsigned char>(each)));
  return request;
}

class server {
public:
  explicit server(rds::socket& socket) : socket_(socket) {}

  void take_requests() {
    std::array<char, max_request_bytes> buffer{};
    for (int i = 0; i < turn_length; ++i) {
      const auto got = socket_.try_receive(buffer);
      if (!got)
        return;
      answer(got->from, got->truncated() ? "too long" : reply_to({buffer.data(), got->size}));
    }
  }

  /// Outcomes are of no interest here, but hold memory until they are taken.
  void take_events() {
    for (int i = 0; i < turn_length; ++i) {
      const auto event = socket_.try_next_event();
      if (!event)
        return;
      if (event->type == rds::event_type::writable)
        send_waiting(event->destination);
    }
  }

private:
  void answer(const rds::endpoint& client, std::string reply) {
    auto& queue = waiting_[client];
    if (queue.size() == max_waiting_replies) {
      std::cerr << "dropped a reply: " << client << " does not read\n";
      return;
    }
    queue.push_back(std::move(reply));
    if (queue.size() == 1)
      send_waiting(client);
  }

  /// A send that is turned away leads to a `writable` event; EPOLLOUT could not say for whom. The
  /// deadline empties the queue of a client whose node never comes back.
  void send_waiting(const rds::endpoint& client) {
    auto& queue = waiting_[client];
    while (!queue.empty() &&
           socket_.try_send_to(queue.front(), client, {0, 30s}) == rds::send_status::sent)
      queue.pop_front();
    if (queue.empty())
      waiting_.erase(client);
  }

  rds::socket& socket_;
  std::unordered_map<rds::endpoint, std::deque<std::string>> waiting_;
};

int checked(int returned, const char* call) {
  if (returned < 0 && errno != EINTR)
    throw std::system_error{errno, std::generic_category(), call};
  return returned;
}

/// A descriptor that turns readable on SIGINT or SIGTERM.
int stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return checked(signalfd(-1, &signals, SFD_CLOEXEC), "signalfd");
}

} // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: rds-epoll-server ADDR:PORT\n";
    return 2;
  }
  rds::socket socket{argv[1]};
  const int events = socket.enable_events();
  const int stop = stop_signals();
  const int epoll = checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
  for (const int fd : {socket.fd(), events, stop}) {
    epoll_event interest{EPOLLIN, {.fd = fd}};
    checked(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest), "epoll_ctl");
  }

  for (server service{socket};;) {
    epoll_event ready{};
    if (checked(epoll_wait(epoll, &ready, 1, -1), "epoll_wait") < 1)
      continue;
    if (ready.data.fd == stop)
      return 0; // The node goes on sending what the socket has accepted.
    if (ready.data.fd == events)
      service.take_events();
    else
      service.take_requests();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
