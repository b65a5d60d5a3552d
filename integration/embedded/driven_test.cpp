// An embedded node that has no thread.
#include "api/control/daemon_connection.hpp"
#include "integration/embedded/embedded.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/harness/signal_handler.hpp"

#include <gmock/gmock.h>

#include <fcntl.h>
#include <poll.h>

namespace rdsd::harness {
namespace {

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

/// An event loop that runs the node only when its descriptor asks for that.
void run_until(const embedded& inside, const std::function<bool()>& is_done) {
  while (!is_done()) {
    ASSERT_TRUE(polls(rds_node_fd(inside.get()), POLLIN));
    ASSERT_GE(rds_node_run(inside.get(), 0), 0);
  }
}

TEST(driven_node, starts_no_thread_and_no_process) {
  const auto before = thread_count();
  const embedded inside{RDSD_NODE_DRIVEN};
  auto sender = inside.bind();
  auto receiver = inside.bind();
  sender.send_next(receiver.name());
  receiver.receive_next();
  EXPECT_LE(thread_count(), before);
  EXPECT_EQ(read_file("/proc/thread-self/children"), "");
}

TEST(driven_node, fits_into_the_programs_own_event_loop) {
  const node daemon;
  const client theirs{daemon};
  const embedded inside{RDSD_NODE_DRIVEN};
  const auto ours = inside.bind();
  theirs.send(ours.name(), "request");
  run_until(inside, [&] { return polls(ours.fd(), POLLIN, {}); });
  EXPECT_EQ(ours.receive().payload, "request");
  // Nothing but the node's timer sends this ack. The descriptor must show that too.
  const auto others = background{[&] {
    EXPECT_EQ(eventually([&] { return theirs.backlog().acknowledged == 1; }), true);
    theirs.send(ours.name(), "it came");
  }};
  run_until(inside, [&] { return polls(ours.fd(), POLLIN, {}); });
}

TEST(driven_node, sends_within_the_call_once_its_link_is_up) {
  const node daemon;
  const client theirs{daemon};
  const embedded inside{RDSD_NODE_DRIVEN};
  const auto ours = inside.bind();
  ours.send(theirs.name(), "first");
  ASSERT_EQ(ours.flush(), 0);
  ours.send(theirs.name(), "second");
  EXPECT_EQ(theirs.receive().payload, "first");
  EXPECT_EQ(theirs.receive().payload, "second");
}

TEST(driven_node, gets_on_although_its_program_never_waits) {
  const node daemon;
  numbered_client theirs{daemon};
  const embedded inside{RDSD_NODE_DRIVEN};
  auto ours = inside.bind();
  ours.set_option(SOL_SOCKET, SO_SNDBUF, 4096);
  ours.enable_events();
  const auto to = theirs.name();
  wait_for("sends to go on", [&] {
    while (ours.sent_to(to) < 200 && ours.try_send_next(to) == 0) {
    }
    return ours.sent_to(to) == 200;
  });
  wait_for("the last event", [&] {
    const auto event = ours.try_next_event();
    return event && event->cookie == 200;
  });
  theirs.receive_next(200);
}

TEST(driven_node, can_be_stopped_while_its_program_exits) {
  const key_file keys;
  const node daemon{{.flags = keys.flags()}};
  const client theirs{daemon};
  child_process program{"program", [&] {
                          // It ends after whatever the node's libraries leave for the exit.
                          static std::optional<embedded> kept;
                          const auto& inside = kept.emplace(RDSD_NODE_DRIVEN, keys.flags());
                          const auto ours = inside.bind();
                          ours.send(theirs.name(), "first");
                          checked(-ours.flush(), "rds_flush");
                          ours.send(theirs.name(), "second");
                          daemon.reset_links();
                          ours.send(theirs.name(), "at exit");
                          std::exit(0);
                        }};
  EXPECT_EQ(program.wait(), 0);
  EXPECT_THAT(receive_until(theirs, "at exit"), testing::ElementsAre("first", "second"));
}

TEST(driven_node, that_is_shut_down_says_so_and_keeps_its_descriptor) {
  const scratch_folder folder;
  const auto path = folder.path() / "node.sock";
  const embedded inside{RDSD_NODE_DRIVEN, {"--socket", path}};
  const int descriptor = rds_node_fd(inside.get());
  const background stopper{
      [&] { EXPECT_TRUE(control::ask_daemon(path, {.what = control::verb::stop})); }};
  wait_for("the node to end", [&] { return error_of(rds_node_run(inside.get(), 10)) == ENETDOWN; });
  EXPECT_GE(fcntl(descriptor, F_GETFD), 0);
  EXPECT_EQ(error_of(rds_node_socket(inside.get(), 0)), ENETDOWN);
}

TEST(driven_node, lets_a_signal_end_a_wait) {
  const signal_handler handler{0};
  const embedded inside{RDSD_NODE_DRIVEN};
  const auto ours = inside.bind();
  // One of the two runs the node, and the other waits for it.
  const auto wait = [&] { EXPECT_EQ(error_of(rds_recv(ours.fd(), nullptr, 0, 0)), EINTR); };
  const std::array waiters{background{wait}, background{wait}};
  for (const auto& each : waiters)
    wait_for("the signal to end the call", [&] {
      each.signal(SIGUSR1);
      return each.has_ended();
    });
}

TEST(driven_node, ends_a_wait_whose_socket_a_handler_closes) {
  const embedded inside{RDSD_NODE_DRIVEN};
  auto ours = inside.bind();
  ours.set_option(SOL_RDS, RDSD_POLL_US, 0);
  const signal_handler handler{SA_RESTART, [&] { ours.close(); }};
  const background caller{[&] { EXPECT_EQ(error_of(rds_recv(ours.fd(), nullptr, 0, 0)), EBADF); }};
  caller.await_sleep();
  caller.signal(SIGUSR1);
}

TEST(driven_node, can_be_stopped_by_another_thread_than_those_that_ran_it) {
  embedded inside{RDSD_NODE_DRIVEN};
  const auto ours = inside.bind();
  background{[&] { inside.stop(); }}.finish();
  EXPECT_TRUE(polls(ours.fd(), POLLHUP));
}

TEST(driven_node, is_the_only_kind_that_can_be_run) {
  const embedded inside{0};
  EXPECT_EQ(error_of(rds_node_run(inside.get(), 0)), EINVAL);
  EXPECT_THAT(rds_last_error(), testing::HasSubstr("RDSD_NODE_DRIVEN"));
  EXPECT_EQ(error_of(rds_node_fd(inside.get())), EINVAL);
}

} // namespace
} // namespace rdsd::harness
