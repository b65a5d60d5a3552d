// The library in programs that do awkward things, and at awkward moments.
#include "integration/sockets/socket_pair.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include <list>

namespace rdsd::harness {
namespace {

using hard_times = socket_pair;

void require(bool condition, const char* what) {
  if (!condition)
    throw std::runtime_error{what};
}

TEST_F(hard_times, a_crowd_that_awaits_the_daemon_does_not_keep_it_from_its_keeper) {
  std::list<child_process> crowd;
  for (int i = 0; i < 48; ++i)
    crowd.emplace_back("waiter", [this] {
      for (;; ::poll(nullptr, 0, 2))
        client::unbound(home);
    });
  for (int round = 0; round < 12; ++round) {
    home.restart();
    deliver("still here");
    ASSERT_EQ(receiver.receive().payload, "still here");
  }
}

TEST_F(hard_times, a_lingering_sockets_event_descriptor_leaves_the_epoll_set) {
  const unique_fd watcher{epoll_create1(EPOLL_CLOEXEC)};
  epoll_event interest{EPOLLIN, {}};
  ASSERT_EQ(epoll_ctl(watcher.get(), EPOLL_CTL_ADD, sender.enable_events(), &interest), 0);
  const linger long_time{1, 3600};
  sender.set_option(SOL_SOCKET, SO_LINGER, long_time);
  sender.send(dead, "lingers");
  ASSERT_TRUE(polls(watcher.get(), POLLIN));
  sender.close();
  EXPECT_TRUE(eventually([&] { return !polls(watcher.get(), POLLIN, {}); }));
}

TEST_F(hard_times, a_program_may_close_and_reuse_every_other_descriptor) {
  const auto path = home.socket_path().parent_path() / "log";
  child_process worker{
      "worker", [&] {
        std::vector<int> files;
        for (int fd = STDERR_FILENO + 1; fd < 256; ++fd)
          if (fd != sender.fd() && ::close(fd) == 0)
            files.push_back(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600));
        wait_for("the daemon to sleep", [&] { return is_asleep(home.process().pid()); });
        deliver("heard");
        for (const int file : files)
          require(::lseek(file, 0, SEEK_END) == 0, "a file was replaced or written to");
      }};
  EXPECT_EQ(worker.wait(), 0);
  EXPECT_EQ(receiver.receive().payload, "heard");
}

TEST_F(hard_times, a_relative_socket_path_outlasts_a_change_of_folder) {
  child_process worker{"worker", [&] {
                         std::filesystem::current_path(home.socket_path().parent_path());
                         ::setenv("RDSD_SOCKET", home.socket_path().filename().c_str(), 1);
                         const client moved{rds_socket(AF_RDS, SOCK_SEQPACKET, 0)};
                         std::filesystem::current_path("/");
                         require(moved.try_bind(home.at(0)) == 0, "cannot bind");
                       }};
  EXPECT_EQ(worker.wait(), 0);
}

TEST_F(hard_times, hundreds_of_sockets_can_send_without_waiting_for_a_stopped_daemon) {
  std::list<client> many;
  for (int i = 0; i < 400; ++i)
    many.emplace_back(home);
  wait_for("the daemon to sleep", [&] { return is_asleep(home.process().pid()); });
  home.process().pause();
  for (const auto& each : many)
    EXPECT_EQ(each.try_send(port, "x"), 0);
  home.process().resume();
  for (std::size_t i = 0; i < many.size(); ++i)
    ASSERT_EQ(receiver.receive().payload, "x");
}

TEST_F(hard_times, a_duplicate_needs_no_daemon) {
  home.kill();
  const client twin{::dup(sender.fd())};
  EXPECT_EQ(twin.try_send(port, "queued"), 0);
  home.start();
  EXPECT_EQ(receiver.receive().payload, "queued");
}

TEST(descriptor_limit, refuses_a_socket_and_leaves_room_for_status) {
  node home{{.descriptor_limit = 100}};
  std::list<client> sockets;
  sockets.push_back(client::unbound(home));
  ::setenv("RDSD_SOCKET", home.socket_path().c_str(), 1);
  for (int fd = 0;
       sockets.size() < 100 && (fd = rds_socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) >= 0;)
    sockets.emplace_back(fd);
  EXPECT_EQ(errno, EMFILE);
  home.restart();
  EXPECT_EQ(home.column("sockets", "id").size(), sockets.size());
}

} // namespace
} // namespace rdsd::harness
