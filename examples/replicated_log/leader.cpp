// Copies the lines of its input to each follower's disk, and prints how many a majority has. No
// follower waits for another, and one that was away catches up. It ends when all have everything.
// There is no election, and the leader keeps the log in memory.
//
//   rds-log-leader HOST:PORT... < LINES
#include "messages.hpp"

#include <rdsd/socket.hpp>

#include <unistd.h>

#include <iostream>
#include <map>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

namespace {

constexpr auto patrol_interval = 250ms;

struct follower {
  /// By its own word. An acknowledgement says only that a line has reached its memory.
  std::size_t stored = 0;
  /// The line to send it next. Empty until it has said where it stands.
  std::optional<std::size_t> next;
  bool has_advanced = false;
  bool is_away = false;
};

class leader {
public:
  explicit leader(const std::vector<rds::endpoint>& followers)
      : socket_(rds::source_for(followers.front())), events_(socket_.enable_events()) {
    for (const auto& each : followers)
      followers_[each] = {};
  }

  void replicate() {
    std::array<pollfd, 3> watched{
        {{STDIN_FILENO, POLLIN, 0}, {socket_.fd(), POLLIN, 0}, {events_, POLLIN, 0}}};
    pollfd& input = watched[0];
    for (auto patrol_due = steady_clock::now();
         input.fd >= 0 || stored_counts()[0] < log_.size();) {
      const rds::timeout wait = patrol_due - steady_clock::now();
      if (poll(watched.data(), watched.size(), wait.milliseconds()) < 0)
        throw std::system_error{errno, std::generic_category(), "poll"};
      if (input.revents != 0 && !read_lines())
        input.fd = -1;
      take_answers();
      take_events();
      if (steady_clock::now() >= patrol_due) {
        patrol();
        patrol_due = steady_clock::now() + patrol_interval;
      }
      send_lines();
      report_commits();
    }
  }

  /// No answer follows this word, so only a flush can say whether it arrived.
  bool dismiss_followers() {
    bool all_know = true;
    for (const auto& [where, its] : followers_) {
      std::ignore = flush(where); // It would otherwise report a failure that has been mended.
      const bool is_sent = socket_.try_send_to("", where) == rds::send_status::sent;
      if (const auto failure = is_sent ? flush(where) : "it has no room"; !failure.empty()) {
        std::cerr << where << " was not dismissed: " << failure << '\n';
        all_know = false;
      }
    }
    return all_know;
  }

private:
  /// False at the end of the input.
  bool read_lines() {
    std::array<char, 65536> buffer{};
    const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0)
      throw std::system_error{errno, std::generic_category(), "cannot read the input"};
    unfinished_.append(buffer.data(), static_cast<std::size_t>(size));
    if (size == 0 && !unfinished_.empty())
      unfinished_ += '\n';
    std::string_view rest = unfinished_;
    for (auto end = rest.find('\n'); end < max_line_bytes; end = rest.find('\n')) {
      log_.emplace_back(rest.substr(0, end + 1));
      rest.remove_prefix(end + 1);
    }
    if (rest.size() >= max_line_bytes)
      throw std::length_error{"a line is too long"};
    unfinished_.erase(0, unfinished_.size() - rest.size());
    return size > 0;
  }

  void take_answers() {
    number_bytes answer{};
    while (const auto got = socket_.try_receive(answer)) {
      if (!followers_.contains(got->from) || got->full_size != sizeof answer)
        continue;
      follower& its = followers_[got->from];
      const std::size_t stored = decode(answer);
      if (std::exchange(its.is_away, false))
        std::cerr << got->from << " is back with " << stored << " lines\n";
      if (!its.next || stored < its.stored)
        its.next = stored;
      its.has_advanced |= stored > its.stored;
      its.stored = stored;
    }
  }

  void take_events() {
    while (const auto event = socket_.try_next_event())
      for (auto& [where, its] : followers_) {
        using enum rds::event_type;
        const bool is_its_port = event->destination == where;
        const bool is_its_node = event->destination == where.with_port(0);
        if (is_its_port && (event->type == refused || event->type == in_doubt))
          lose(where, its, describe(event->reason));
        else if (is_its_port && event->type == destination_closed)
          lose(where, its, "its socket has closed");
        else if (is_its_node && event->type == peer_down)
          lose(where, its, "its node is down");
        else if (is_its_node && event->type == peer_restarted)
          lose(where, its, "its node has lost its state");
      }
  }

  void lose(const rds::endpoint& where, follower& its, std::string_view why) {
    its.next.reset();
    if (!std::exchange(its.is_away, true))
      std::cerr << where << " is away: " << why << '\n';
  }

  /// No event says that a port is bound again, and one that a socket has closed can be lost. So
  /// whoever is behind and gets no further, with nothing on its way, is asked where it stands.
  void patrol() {
    for (auto& [where, its] : followers_) {
      const bool is_stuck = !std::exchange(its.has_advanced, false) && its.stored < log_.size();
      if ((is_stuck || !its.next) && socket_.backlog(where).datagrams == 0) {
        its.next.reset();
        std::ignore = socket_.try_send_to(encode(0), where);
      }
    }
  }

  /// A follower that has no room is passed over, until a `writable` event ends the poll.
  void send_lines() {
    for (auto& [where, its] : followers_)
      while (its.next && *its.next < log_.size() &&
             socket_.try_send_to(rds::gather(encode(*its.next), log_[*its.next]), where) ==
                 rds::send_status::sent)
        ++*its.next;
  }

  void report_commits() {
    const auto counts = stored_counts();
    if (const auto by_majority = counts[(counts.size() - 1) / 2]; by_majority > committed_) {
      committed_ = by_majority;
      std::cout << "committed " << committed_ << '\n' << std::flush;
    }
  }

  /// In rising order.
  std::vector<std::size_t> stored_counts() const {
    std::vector<std::size_t> counts;
    counts.reserve(followers_.size());
    for (const auto& [where, its] : followers_)
      counts.push_back(std::min(its.stored, log_.size()));
    std::ranges::sort(counts);
    return counts;
  }

  /// Returns why not all was acknowledged, if so.
  std::string flush(const rds::endpoint& where) try {
    return socket_.flush(where, 10s) ? "" : "it does not answer";
  } catch (const rds::error& error) {
    return error.what();
  }

  rds::socket socket_;
  int events_;
  std::map<rds::endpoint, follower> followers_;
  std::vector<std::string> log_;
  std::string unfinished_;
  std::size_t committed_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: rds-log-leader HOST:PORT... < LINES\n";
    return 2;
  }
  std::vector<rds::endpoint> followers;
  for (int i = 1; i < argc; ++i)
    followers.push_back(rds::endpoint::resolve(argv[i]).front());
  leader self{followers};
  self.replicate();
  return self.dismiss_followers() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
