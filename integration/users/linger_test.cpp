// A descriptor whose last close would wait holds up neither the daemon nor its keeper.
#include "integration/users/users.hpp"

#include <poll.h>

#include <cstring>
#include <list>

namespace rdsd::harness {
namespace {

class slow_close : public as_root {
protected:
  /// Queues `count` such descriptors on `carrier`, and keeps no copy.
  void plant(int carrier, std::size_t count = 1, control::request message = {}) {
    std::vector<unique_fd> planted;
    std::vector<int> numbers;
    while (planted.size() < count)
      numbers.push_back(planted.emplace_back(stuck_connection()).get());
    const auto size = count * sizeof(int);
    std::vector<std::uint64_t> rights(CMSG_SPACE(size) / sizeof(std::uint64_t));
    iovec part{&message, sizeof message};
    msghdr header{.msg_iov = &part,
                  .msg_iovlen = 1,
                  .msg_control = rights.data(),
                  .msg_controllen = CMSG_SPACE(size)};
    auto* entry = CMSG_FIRSTHDR(&header);
    *entry = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(entry), numbers.data(), size);
    ASSERT_EQ(::sendmsg(carrier, &header, MSG_NOSIGNAL), ssize_t{sizeof message});
  }

  void expect_service() const {
    const auto line = value_of(control::daemon_connection::open(
        home.socket_path(), std::chrono::ceil<std::chrono::seconds>(patience())));
    ASSERT_TRUE(line.ask({.what = control::verb::status}));
    exchange(his, his);
  }

  shared_node home{{"--user-clients", "4"}};
  const client his{home};

private:
  /// On loopback, with data that its other end never reads.
  unique_fd stuck_connection() {
    auto near = tcp_connect(place_.address, tcp_local_endpoint(listener_.get()));
    ::setsockopt(near.get(), SOL_SOCKET, SO_LINGER, &an_hour, sizeof an_hour);
    for (const std::string data(65536, 'x');
         ::send(near.get(), data.data(), data.size(), MSG_DONTWAIT) > 0;)
      continue;
    return near;
  }

  static constexpr linger an_hour{1, 3600};
  endpoint place_{fresh_loopback_address()};
  /// It goes before the node, which ends any wait that is left.
  unique_fd listener_ = tcp_listen(place_);
};

TEST_F(slow_close, with_a_request) {
  for (const std::size_t count : {1U, 5U}) { // The daemon takes two, and the kernel drops the rest.
    const auto line = home.connect_as(alice);
    home.process().pause();
    plant(line.fd(), count, {.what = control::verb::share_channel});
    home.process().resume();
    ASSERT_TRUE(polls(line.fd(), POLLIN));
    expect_service();
  }
}

TEST_F(slow_close, on_a_connection_that_is_dismissed_or_refused) {
  std::list<control::daemon_connection> lines;
  home.process().pause();
  while (lines.size() < 8) {
    const int fd = lines.emplace_back(home.connect_as(alice)).fd();
    ::send(fd, "?", 1, MSG_NOSIGNAL);
    plant(fd);
  }
  home.process().resume();
  for (const auto& each : lines)
    ASSERT_TRUE(polls(each.fd(), POLLHUP));
  expect_service();
  EXPECT_GT(home.counter("refusals_user_limit"), 0U);
}

TEST_F(slow_close, as_ballast) {
  const auto hers = home.open_as(alice);
  const auto shared = home.channel_of(hers);
  plant(hers.fd());
  shared->state().requests |= channel::request::drop_ballast;
  hers.send(his.name(), "rings");
  ASSERT_EQ(his.receive().payload, "rings");
  expect_service();
}

TEST_F(slow_close, on_a_socket_that_the_keeper_closes_last) {
  auto hers = home.open_as(alice);
  plant(hers.fd());
  plant(hers.enable_events());
  const pid_t keeper = home.keepers().at(0);
  ::kill(keeper, SIGSTOP);
  hers.close();
  EXPECT_TRUE(eventually([&] { return home.held_by(alice, "sockets") == 0; }));
  ::kill(keeper, SIGCONT);
  home.restart();
  expect_service();
}

} // namespace
} // namespace rdsd::harness
