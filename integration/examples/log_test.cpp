// The replicated log: a leader and three followers, each on a node of its own.
#include "integration/examples/support.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace rdsd::harness {
namespace {

class replicated_log : public testing::Test {
protected:
  struct replica {
    void start() { process = start_server(home, {"rds-log-follower", target(), file}); }
    void kill() const { process->end_with(SIGKILL); }
    std::string target() const { return example_target(home); }

    node home;
    scratch_folder folder;
    std::string file = folder.path() / "log";
    running_example process;
  };

  void start_leader() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    const unique_fd reader{ends[0]};
    input.reset(ends[1]);
    leader = start_on(home, {"rds-log-leader", a.target(), b.target(), c.target()},
                      {.input_fd = reader.get()});
  }
  void start_all() {
    for (auto* each : {&a, &b, &c})
      each->start();
    start_leader();
  }

  void append(std::size_t count, std::size_t padding = 0) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto line = "line " + std::to_string(lines++) + std::string(padding, '.') + '\n';
      ASSERT_EQ(::write(input.get(), line.data(), line.size()), std::ssize(line));
      whole += line;
    }
  }
  void await_commit() const {
    const auto last = "committed " + std::to_string(lines) + '\n';
    wait_for(last, [&] { return leader->output().ends_with(last); });
  }
  void await_copy(const replica& at) const {
    wait_for("a whole copy at " + at.target(),
             [&] { return std::filesystem::exists(at.file) && read_file(at.file) == whole; });
  }

  void expect_three_copies_in_the_end() {
    input.reset();
    EXPECT_EQ(leader->wait(), 0);
    for (const auto* each : {&a, &b, &c}) {
      EXPECT_EQ(each->process->wait(), 0);
      EXPECT_TRUE(read_file(each->file) == whole) << each->target();
    }
  }

  node home;
  replica a;
  replica b;
  replica c;
  running_example leader;
  unique_fd input;
  std::size_t lines = 0;
  std::string whole;
};

TEST_F(replicated_log, a_follower_that_dies_in_the_middle_of_a_write_catches_up) {
  start_all();
  append(100);
  await_copy(c);
  c.kill();
  write_file(c.file, whole + "line 1");
  append(100);
  await_commit();
  await_complaint(*leader, c.target() + " is away: ");

  c.start();
  await_complaint(*leader, c.target() + " is back with 100 lines");
  append(100);
  expect_three_copies_in_the_end();
}

TEST_F(replicated_log, a_stuck_follower_holds_up_nobody_and_gets_again_what_it_left_unread) {
  start_all();
  append(1);
  await_copy(c);
  c.process->pause();
  append(200, 60'000);
  await_commit();
  wait_for("unread lines", [&] { return c.home.total("sockets", "unread_datagrams") > 0; });

  c.kill();
  c.home.await_counter("datagrams_unread_at_close", 1);
  c.start();
  expect_three_copies_in_the_end();
}

TEST_F(replicated_log, a_follower_that_lost_its_node_and_its_disk_gets_everything) {
  start_all();
  append(100);
  await_copy(c);
  c.home.lose_state();
  EXPECT_EQ(c.process->wait(), 1);
  std::filesystem::remove(c.file);
  append(100);
  await_commit();
  await_complaint(*leader, c.target() + " is away: its node is down");

  c.home.start();
  c.start();
  await_complaint(*leader, c.target() + " is back with 0 lines");
  expect_three_copies_in_the_end();
}

TEST_F(replicated_log, nothing_is_committed_without_a_majority) {
  a.start();
  start_leader();
  append(10);
  await_copy(a);
  await_complaint(*leader, b.target() + " is away: no socket");
  // The leader has taken the first answer by the time that it reads these.
  append(10);
  await_copy(a);
  EXPECT_EQ(leader->output(), "");

  b.start();
  await_commit();
  c.start();
  expect_three_copies_in_the_end();
}

TEST_F(replicated_log, takes_the_longest_line_and_a_last_one_without_an_end) {
  start_all();
  append(1, 65536 - std::string_view{"line 0\n"}.size());
  ASSERT_EQ(::write(input.get(), "last", 4), 4);
  whole += "last\n";
  expect_three_copies_in_the_end();
}

TEST_F(replicated_log, the_flush_tells_of_a_follower_that_missed_the_end) {
  c.start();
  a.start();
  start_leader();
  append(10);
  await_commit(); // So the leader knows that these two have all.
  c.kill();
  await_complaint(*leader, c.target() + " is away: ");
  b.start();

  input.reset();
  EXPECT_EQ(leader->wait(), 1);
  EXPECT_THAT(leader->errors(), HasSubstr(c.target() + " was not dismissed: "));
  EXPECT_EQ(a.process->wait(), 0);
  EXPECT_EQ(b.process->wait(), 0);
}

} // namespace
} // namespace rdsd::harness
