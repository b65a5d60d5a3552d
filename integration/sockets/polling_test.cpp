// How long a call polls before it sleeps, and what a poller owes to others.
#include "integration/sockets/socket_pair.hpp"

#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

#include <fcntl.h>
#include <poll.h>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using polling = socket_pair;

/// Waits until a process has spent far longer on a CPU than it takes to start and fall asleep.
void await_polling(pid_t process) {
  wait_for("a poller", [process] { return cpu_time(process) > 20ms; });
}

TEST_F(polling, the_option_is_adaptive_at_first_and_takes_only_what_has_a_meaning) {
  EXPECT_EQ(receiver.option<int>(SOL_RDS, RDSD_POLL_US), RDSD_POLL_ADAPTIVE);
  for (const int value : {0, 250, RDSD_POLL_FOREVER, RDSD_POLL_ADAPTIVE}) {
    receiver.set_option(SOL_RDS, RDSD_POLL_US, value);
    EXPECT_EQ(receiver.option<int>(SOL_RDS, RDSD_POLL_US), value);
  }
  const int bad = -3;
  EXPECT_EQ(error_of(rds_setsockopt(receiver.fd(), SOL_RDS, RDSD_POLL_US, &bad, sizeof bad)),
            EINVAL);
}

TEST_F(polling, a_limited_time_ends_in_sleep) {
  for (const int microseconds : {0, 2000}) {
    receiver.set_option(SOL_RDS, RDSD_POLL_US, microseconds);
    background reader{[&] { EXPECT_EQ(receiver.receive().payload, "woken"); }};
    reader.await_sleep();
    deliver("woken");
  }
}

TEST_F(polling, the_environment_sets_it_for_a_program_that_does_not) {
  child_options options{.environment = home.client_environment()};
  const std::vector<std::string> command{program_path("rds-send"), to_string(port), "x"};
  for (const char* bad : {"soon", "-1", "10us", "99999999999"}) {
    options.environment["RDSD_POLL_US"] = bad;
    EXPECT_THAT(run(command, options).errors, testing::HasSubstr("RDSD_POLL_US must be")) << bad;
  }
  options.environment["RDSD_POLL_US"] = "forever";
  child_process relay{{program_path("rds-relay"), to_string(home.at(4000)), to_string(port), "1"},
                      options};
  await_polling(relay.pid());
  sender.send(home.at(4000), "hello");
  EXPECT_EQ(receiver.receive().payload, to_string(sender.name()) + " hello");
  EXPECT_EQ(relay.wait(), 0);
}

TEST_F(polling, a_stopped_or_killed_poller_leaves_the_descriptor_readable) {
  receiver.set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_FOREVER);
  for (const bool is_killed : {false, true}) {
    child_process poller{"poller", [&] { rds_recv(receiver.fd(), nullptr, 0, 0); }};
    await_polling(poller.pid());
    if (is_killed)
      poller.end_with(SIGKILL);
    else
      poller.pause();
    deliver("for somebody else");
    EXPECT_TRUE(polls(receiver.fd(), POLLIN));
    EXPECT_TRUE(receiver.try_receive());
  }
}

TEST_F(polling, for_ever_still_notices_that_the_descriptor_no_longer_blocks) {
  receiver.set_option(SOL_RDS, RDSD_POLL_US, RDSD_POLL_FOREVER);
  receiver.set_timeout(SO_RCVTIMEO, 1ms);
  EXPECT_EQ(error_of(rds_recv(receiver.fd(), nullptr, 0, 0)), ETIMEDOUT);
  receiver.set_timeout(SO_RCVTIMEO, patience());
  checked(::fcntl(receiver.fd(), F_SETFL, O_NONBLOCK), "cannot set O_NONBLOCK");
  EXPECT_EQ(error_of(rds_recv(receiver.fd(), nullptr, 0, 0)), EAGAIN);
}

} // namespace
} // namespace rdsd::harness
