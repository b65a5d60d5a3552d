// The daemon as a service: what it tells its manager, and the key that root gives it.
#include "integration/harness/key_file.hpp"
#include "integration/harness/programs.hpp"
#include "integration/users/users.hpp"

#include <gmock/gmock.h>

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

/// Takes notices where systemd would.
class listening_manager {
public:
  listening_manager() {
    const auto name = value_of(control::unix_address(path_));
    checked(::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name),
            "cannot listen for notices");
  }

  environment_changes environment() const { return {{"NOTIFY_SOCKET", path_}}; }
  environment_changes environment_with_watchdog() const {
    return {{"NOTIFY_SOCKET", path_}, {"WATCHDOG_USEC", "400000"}};
  }

  bool has_notice() const { return polls(socket_.get(), POLLIN, 0ms); }

  std::string next() const {
    if (!polls(socket_.get(), POLLIN))
      throw std::runtime_error{"no notice came"};
    std::array<char, 256> text{};
    return {text.data(), static_cast<std::size_t>(checked(
                             ::recv(socket_.get(), text.data(), text.size(), 0), "cannot read"))};
  }

  /// Returns how many there were.
  unsigned discard_notices() const {
    unsigned count = 0;
    for (; has_notice(); ++count)
      next();
    return count;
  }

  /// A daemon that finds the queue full waits, so a test that stops reading must hang up.
  void hang_up() { socket_.reset(); }

private:
  scratch_folder folder_;
  std::string path_ = folder_.path() / "notify";
  unique_fd socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

/// Holds one thread of a child still, while the others run.
class held_thread {
public:
  explicit held_thread(pid_t id) : id_(id), is_held_(::ptrace(PTRACE_SEIZE, id, 0, 0) == 0) {
    if (!is_held_)
      return;
    checked(::ptrace(PTRACE_INTERRUPT, id, 0, 0), "cannot stop a thread");
    checked(::waitpid(id, nullptr, __WALL), "cannot wait for a thread");
  }
  held_thread(const held_thread&) = delete;
  held_thread& operator=(const held_thread&) = delete;
  ~held_thread() { ::ptrace(PTRACE_DETACH, id_, 0, 0); }

  explicit operator bool() const { return is_held_; }

private:
  pid_t id_;
  bool is_held_;
};

std::vector<pid_t> later_threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for (const auto& each :
       std::filesystem::directory_iterator{"/proc/" + std::to_string(process) + "/task"})
    if (const pid_t id = std::stoi(each.path().filename()); id != process)
      threads.push_back(id);
  return threads;
}

void await_more_complaints(const node& home) {
  const auto lines = [&] { return std::ranges::count(home.log(), '\n'); };
  wait_for("complaints", [&, before = lines()] { return lines() >= before + 5; });
  EXPECT_THAT(home.log(), HasSubstr("is not turning"));
}

TEST(service_manager, hears_of_readiness_once_clients_are_served_and_then_of_the_stop) {
  const listening_manager manager;
  node home{{.started = false, .environment = manager.environment()}};
  home.launch();
  ASSERT_EQ(manager.next(), "READY=1");
  EXPECT_TRUE(home.status().contains("version"));
  home.stop();
  EXPECT_EQ(manager.next(), "STOPPING=1");
  EXPECT_FALSE(manager.has_notice());
}

TEST(service_manager, hears_nothing_from_a_daemon_that_cannot_start) {
  const listening_manager manager;
  const node first;
  node second{
      {.addresses = {first.address()}, .started = false, .environment = manager.environment()}};
  second.launch();
  EXPECT_EQ(second.process().wait(), 1);
  EXPECT_FALSE(manager.has_notice());
}

TEST(service_manager, hears_each_reload_begin_and_end_even_one_that_is_refused) {
  const listening_manager manager;
  const key_file keys;
  const node home{{.flags = keys.flags(), .environment = manager.environment()}};
  ASSERT_EQ(manager.next(), "READY=1");
  const auto expect_a_reload = [&] {
    EXPECT_THAT(manager.next(), testing::MatchesRegex("RELOADING=1\nMONOTONIC_USEC=[0-9]+"));
    EXPECT_EQ(manager.next(), "READY=1");
  };
  home.process().signal(SIGHUP);
  expect_a_reload();
  write_file(keys.path(), "sesame\n");
  EXPECT_EQ(run_on(home, {"rdsctl", "reload"}).status, 1);
  expect_a_reload();
}

TEST(service_manager, is_unknown_to_the_keeper) {
  const listening_manager manager;
  auto environment = manager.environment();
  environment.insert({{"WATCHDOG_USEC", "1"}, {"WATCHDOG_PID", "1"}, {"PASSED_ON", "1"}});
  const node home{{.environment = environment}};
  std::string inherited;
  wait_for("the keeper's environment", [&] {
    inherited = read_file("/proc/" + std::to_string(home.keepers().at(0)) + "/environ");
    return !inherited.empty();
  });
  EXPECT_THAT(inherited, HasSubstr("PASSED_ON="));
  EXPECT_THAT(inherited, Not(HasSubstr("NOTIFY_SOCKET=")));
  EXPECT_THAT(inherited, Not(HasSubstr("WATCHDOG_")));
}

TEST(watchdog, is_put_off_only_while_every_loop_turns) {
  listening_manager manager;
  const node home{
      {.flags = {"--threads", "3"}, .environment = manager.environment_with_watchdog()}};
  ASSERT_EQ(manager.next(), "READY=1");
  ASSERT_EQ(manager.next(), "WATCHDOG=1");
  const auto threads = later_threads_of(home.process().pid());
  ASSERT_EQ(threads.size(), 2U);
  for (const pid_t thread : threads) {
    // A loop that sleeps holds no lock that the first could wait for.
    wait_for("the loop to sleep", [&] { return is_asleep(thread); });
    {
      const held_thread stuck{thread};
      if (!stuck) {
        manager.hang_up();
        GTEST_SKIP() << "this process may not trace its children";
      }
      manager.discard_notices();
      await_more_complaints(home);
      EXPECT_LE(manager.discard_notices(), 1U); // It may have answered a call before it was held.
    }
    EXPECT_EQ(manager.next(), "WATCHDOG=1");
  }
  manager.hang_up();
}

class key_of_a_service : public as_root {
protected:
  /// Has a daemon check the file, as `user` with the group of that number and also alice's.
  finished_process check_as(uid_t user, uid_t owner, gid_t group, mode_t mode) const {
    open_to_all(std::filesystem::path{keys.path()}.parent_path());
    checked(::chown(keys.path().c_str(), owner, group), "cannot give the key away");
    checked(::chmod(keys.path().c_str(), mode), "cannot set the key's permissions");
    // The way to the program may be closed to that user.
    const unique_fd program{::open(program_path("rdsd").c_str(), O_PATH | O_CLOEXEC)};
    return run({"/proc/self/fd/" + std::to_string(program.get()), "--check-config", "--key-file",
                keys.path()},
               {.prepare = [user] {
                 checked(::setgroups(1, &alice), "cannot join a group");
                 checked(::setresgid(user, user, user), "cannot change the group");
                 checked(::setresuid(user, user, user), "cannot change the user");
               }});
  }

  const key_file keys;
};

TEST_F(key_of_a_service, may_be_roots_and_readable_by_the_daemons_group) {
  for (const mode_t mode : {0440U, 0640U})
    EXPECT_EQ(check_as(service, 0, service, mode).output, "the settings are valid\n");
}

TEST_F(key_of_a_service, is_refused_if_it_is_open_any_further) {
  const auto refusal = HasSubstr("its permissions are");
  EXPECT_THAT(check_as(service, 0, service, 0660).errors, refusal);
  EXPECT_THAT(check_as(service, 0, service, 0644).errors, refusal);
  EXPECT_THAT(check_as(service, service, service, 0640).errors, refusal);
  EXPECT_THAT(check_as(service, 0, alice, 0640).errors, refusal);
  EXPECT_THAT(check_as(0, 0, 0, 0640).errors, refusal);
}

} // namespace
} // namespace rdsd::harness
