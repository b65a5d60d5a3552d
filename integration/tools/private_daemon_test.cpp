// rds-send and rds-recv start a daemon for the user when there is none.
#include "api/control/admin.hpp"
#include "api/control/discovery.hpp"
#include "integration/tools/support.hpp"

#include <poll.h>
#include <sys/syscall.h>

namespace rdsd::harness {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view announcement = "started a private daemon (pid ";

class private_daemon : public testing::Test {
protected:
  void SetUp() override {
    if (fs::exists(fs::path{control::system_socket_path}.parent_path()))
      GTEST_SKIP() << "a system service is set up";
  }

  void TearDown() override {
    for (const auto& daemon : daemons) {
      ::syscall(SYS_pidfd_send_signal, daemon.get(), SIGKILL, nullptr, 0);
      EXPECT_TRUE(polls(daemon.get(), POLLIN));
    }
    const daemon_choice choice{runtime.path() / "rdsd/rdsd.sock"};
    const auto ended = control::shut_down();
    EXPECT_TRUE(ended || ended.error().code == ENETDOWN) << ended.error().text;
  }

  /// Takes charge of the daemon that `errors` announce. Returns its pid, or 0 if they announce
  /// none.
  pid_t adopt_daemon(const std::string& errors) {
    const auto at = errors.find(announcement);
    if (at == std::string::npos)
      return 0;
    const pid_t pid = std::stoi(errors.substr(at + announcement.size()));
    daemons.emplace_back(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid, 0), "no daemon")));
    return pid;
  }

  /// Returns the pid of the daemon that it started, or 0.
  pid_t start_receiver() {
    receiver.emplace(built({"rds-recv", "--count", "1", target}), user);
    await_listening(*receiver);
    return adopt_daemon(receiver->errors());
  }

  const scratch_folder runtime;
  child_options user{
      .environment = {{"RDSD_SOCKET", std::nullopt}, {"XDG_RUNTIME_DIR", runtime.path()}}};
  const ip_address address = fresh_loopback_address();
  const std::string target = to_string(endpoint{address, 4000});
  std::optional<child_process> receiver;
  /// Process descriptors.
  std::vector<unique_fd> daemons;
};

TEST_F(private_daemon, the_first_tool_starts_it_the_next_uses_it_and_it_exits_when_idle) {
  EXPECT_EQ(run(built({"rdsctl", "status"}), user).status, 1);
  ASSERT_NE(start_receiver(), 0);
  const auto sent = run(built({"rds-send", "--from", to_string(address), target, "hi"}), user);
  EXPECT_EQ(sent.status, 0);
  EXPECT_EQ(sent.errors, "");
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "hi\n");
  EXPECT_TRUE(polls(daemons.front().get(), POLLIN));
}

TEST_F(private_daemon, it_serves_peers_only_on_the_address_that_was_bound) {
  start_receiver();
  // It could not listen if the private daemon had taken every address.
  const node peer;
  EXPECT_EQ(run_on(peer, {"rds-send", target, "from afar"}).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "from afar\n");
  EXPECT_FALSE(tcp_connect(peer.address(), {fresh_loopback_address(), 16385}));
}

TEST_F(private_daemon, it_keeps_nothing_of_the_tool_that_started_it) {
  pipe_ends output;
  user.output_fd = output.writer.get();
  user.prepare = [] { checked(::dup2(STDOUT_FILENO, 77), "cannot leak a descriptor"); };
  const pid_t daemon = start_receiver();
  EXPECT_EQ(::getsid(daemon), daemon);
  EXPECT_EQ(fs::read_symlink("/proc/" + std::to_string(daemon) + "/cwd"), "/");
  output.writer.reset();
  receiver.reset();
  EXPECT_TRUE(polls(output.reader.get(), POLLHUP));
  EXPECT_FALSE(polls(daemons.front().get(), POLLIN, std::chrono::milliseconds{0}));
}

TEST_F(private_daemon, tools_that_start_together_share_one) {
  std::vector<std::unique_ptr<child_process>> receivers;
  for (std::uint16_t port = 4000; port < 4008; ++port)
    receivers.push_back(std::make_unique<child_process>(
        built({"rds-recv", to_string(endpoint{address, port})}), user));
  for (const auto& each : receivers) {
    await_listening(*each);
    adopt_daemon(each->errors());
  }
  EXPECT_EQ(daemons.size(), 1U);
}

TEST_F(private_daemon, a_killed_one_is_replaced_by_the_next_tool_with_its_sockets) {
  const pid_t first = start_receiver();
  ASSERT_NE(first, 0);
  ::kill(first, SIGKILL);
  ASSERT_TRUE(polls(daemons.front().get(), POLLIN));
  const auto sent = run(built({"rds-send", "--from", to_string(address), target, "hi"}), user);
  EXPECT_NE(adopt_daemon(sent.errors), 0);
  EXPECT_EQ(sent.status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "hi\n");
}

TEST_F(private_daemon, none_is_started_while_the_user_restarts_a_daemon) {
  const auto command = built({"rdsd", "--address", to_string(address), "--transport", "tcp"});
  std::optional<child_process> own{std::in_place, command, user};
  wait_for("rdsd to answer", [&] { return run(built({"rdsctl", "status"}), user).status == 0; });
  ASSERT_EQ(start_receiver(), 0);
  ASSERT_EQ(own->end_with(SIGTERM), 0);
  child_process sender{built({"rds-send", target, "hi"}), user};
  wait_for("rds-send to find no daemon",
           [&] { return fs::exists(runtime.path() / "rdsd/start.lock"); });
  own.emplace(command, user);
  EXPECT_EQ(sender.wait(), 0);
  EXPECT_EQ(adopt_daemon(sender.errors()), 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(own->end_with(SIGTERM), 0);
}

TEST_F(private_daemon, one_that_cannot_start_is_explained) {
  fs::create_directories(runtime.path() / "rdsd/rdsd.sock/in-the-way");
  fs::permissions(runtime.path() / "rdsd", fs::perms::owner_all);
  const auto ended = run(built({"rds-recv", target}), user);
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.errors, AllOf(IsOneLine(), HasSubstr("cannot start a private daemon"),
                                  HasSubstr("rdsd.sock")));
}

TEST_F(private_daemon, the_shim_starts_one_with_rdsctl_run_and_without) {
  user.environment.merge(preload_environment());
  user.environment["ASAN_OPTIONS"] = "detect_leaks=0";
  const words program{"/usr/bin/python3", "-c",
                      "import socket, sys\n"
                      "s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)\n"
                      "s.bind((sys.argv[1], 0))\n"
                      "s.sendto(b'hi', s.getsockname())\n"
                      "print(s.recv(10))",
                      to_string(address)};
  const auto library = fs::path{program_path("")} / "../lib/librdsd-preload.so";
  const auto preloaded = *user.environment["LD_PRELOAD"] + ' ' + library.string();
  for (words command : {built({"rdsctl", "run", "--"}), words{"env", "LD_PRELOAD=" + preloaded}}) {
    command.insert(command.end(), program.begin(), program.end());
    const auto ended = run(command, user);
    ASSERT_NE(adopt_daemon(ended.errors), 0);
    EXPECT_EQ(ended.output, "b'hi'\n");
    EXPECT_TRUE(polls(daemons.back().get(), POLLIN));
  }
}

TEST_F(private_daemon, the_benchmark_starts_one_too) {
  const auto ended = run(built({"rdsctl", "bench", "--seconds", "0.01", "--timeout", "0", "--from",
                                to_string(address)}),
                         user);
  EXPECT_NE(adopt_daemon(ended.errors), 0);
  EXPECT_EQ(ended.status, 0);
}

} // namespace
} // namespace rdsd::harness
