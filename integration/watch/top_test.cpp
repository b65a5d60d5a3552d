// rdsctl top, into a pipe and under a shell on a pseudo-terminal.
#include "integration/harness/programs.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/harness/verdict.hpp"

#include <gmock/gmock.h>

#include <fcntl.h>
#include <poll.h>
#include <pty.h>

namespace rdsd::harness {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::string_view screen_taken = "\033[?1049h";
constexpr std::string_view screen_restored = "\033[?25h\033[?1049l";

/// A shell with job control, which leaves the terminal's modes to its jobs. It ends, with them,
/// when the terminal hangs up.
class shell_session {
public:
  explicit shell_session(const node& home) {
    const winsize size{24, 100, 0, 0};
    int screen = -1;
    int device = -1;
    checked(::openpty(&screen, &device, nullptr, nullptr, &size), "cannot make a terminal");
    screen_.reset(screen);
    device_.reset(device);
    checked(::fcntl(screen, F_SETFD, FD_CLOEXEC), "cannot make a terminal");
    child_options how{.environment = home.client_environment(),
                      .input_fd = device,
                      .output_fd = device,
                      .errors_fd = device};
    how.environment.insert({{"TERM", "xterm"},
                            {"PS1", "ready> "},
                            {"ENV", std::nullopt},
                            {"RDSCTL", program_path("rdsctl")}});
    // Whoever runs the tests may be ignoring these.
    how.prepare = [] {
      for (const int each : {SIGINT, SIGTSTP, SIGHUP})
        std::signal(each, SIG_DFL);
    };
    shell_.emplace(words{"setsid", "--ctty", "--wait", "sh", "-i"}, how);
    await("ready> ");
  }

  void type(std::string_view keys) const {
    checked(::write(screen_.get(), keys.data(), keys.size()), "cannot type");
  }

  /// Returns what was written before `text`, and forgets both.
  std::string await(std::string_view text) {
    const auto end = std::chrono::steady_clock::now() + patience();
    while (unseen_.find(text) == std::string::npos) {
      if (std::chrono::steady_clock::now() > end || !polls(screen_.get(), POLLIN))
        throw std::runtime_error{"the terminal shows only: " + testing::PrintToString(unseen_)};
      std::array<char, 4096> bytes{};
      const auto count = checked(::read(screen_.get(), bytes.data(), bytes.size()), "cannot read");
      unseen_.append(bytes.data(), static_cast<std::size_t>(count));
    }
    auto before = unseen_.substr(0, unseen_.find(text));
    unseen_.erase(0, before.size() + text.size());
    return before;
  }

  /// The lines of the next whole frame, without control sequences.
  std::vector<std::string> next_frame() {
    await("\033[1;1H");
    const auto codes = await("\033[1;1H");
    std::vector<std::string> lines(1);
    for (std::size_t at = 0; at < codes.size(); ++at) {
      if (codes[at] != '\033')
        lines.back() += codes[at];
      else if (at = codes.find_first_of("HJKm", at); codes.at(at) == 'H')
        lines.emplace_back();
    }
    return lines;
  }

  void resize(unsigned short rows, unsigned short columns) const {
    const winsize size{rows, columns, 0, 0};
    checked(::ioctl(screen_.get(), TIOCSWINSZ, &size), "cannot resize the terminal");
  }

  bool takes_lines() const {
    termios modes{};
    checked(::tcgetattr(device_.get(), &modes), "cannot read the terminal's modes");
    return (modes.c_lflag & ECHO) != 0 && (modes.c_lflag & ICANON) != 0;
  }

private:
  std::optional<child_process> shell_;
  unique_fd screen_;
  unique_fd device_;
  std::string unseen_;
};

struct top_command : testing::Test {
  void SetUp() override {
    sender.send(b.at(0), ""); // A ping makes the link.
    sender.receive();
  }

  node a;
  node b;
  numbered_client sender{a};
  numbered_client receiver{b, {}, 4000};
};

struct top_on_terminal : top_command {
  void start(const std::string& interval) {
    terminal.type("\"$RDSCTL\" top --interval " + interval + "\n");
    terminal.await(screen_taken);
    terminal.await("LINK");
    EXPECT_FALSE(terminal.takes_lines());
  }

  void expect_shell_back(int status) {
    terminal.await(screen_restored);
    terminal.await("ready> ");
    EXPECT_TRUE(terminal.takes_lines());
    terminal.type("echo status=$?.\n");
    terminal.await("status=" + std::to_string(status) + ".");
  }

  shell_session terminal{a};
};

TEST_F(top_command, prints_plain_frames_with_rates_into_a_pipe) {
  const steady_stream stream{sender, receiver};
  finished_process shown;
  const auto busy_peer = ContainsRegex("\n" + to_string(b.address()) + " +up +[1-9]");
  wait_for("a frame with traffic", [&] {
    shown = run_on(a, {"rdsctl", "top", "--interval", "0.05", "--count", "2"});
    return shown.status != 0 || testing::Value(shown.output, busy_peer);
  });
  EXPECT_EQ(shown.status, 0);
  EXPECT_THAT(shown.output, ContainsRegex("^[-0-9]+ [:0-9]+  rdsd .*\n\n[-0-9]+ [:0-9]+  rdsd "));
  EXPECT_THAT(shown.output, testing::AllOf(HasSubstr("REDUNDANCY"), ContainsRegex("tcp +active"),
                                           testing::Not(HasSubstr("\033"))));
}

TEST_F(top_command, goes_on_through_a_restart_of_the_daemon) {
  const auto top = start_on(a, {"rdsctl", "top", "--interval", "0.05"});
  const auto await_text = [&](const std::string& text) {
    wait_for(text, [&] { return top->output().find(text) != std::string::npos; });
  };
  await_text("LINK");
  a.kill();
  await_text("is away");
  a.start();
  await_text("pid " + std::to_string(a.process().pid()) + ",");
  EXPECT_EQ(top->end_with(SIGTERM), 128 + SIGTERM);
}

TEST_F(top_on_terminal, gives_it_back_on_q_and_on_ctrl_c) {
  start("600");
  terminal.type("q");
  expect_shell_back(0);
  start("600");
  terminal.type("\003");
  expect_shell_back(128 + SIGINT);
}

TEST_F(top_on_terminal, gives_it_back_on_ctrl_z_and_takes_it_again_in_the_foreground) {
  start("600");
  terminal.type("\032");
  expect_shell_back(128 + SIGTSTP);
  terminal.type("fg\n");
  terminal.await(screen_taken);
  terminal.await("LINK");
  EXPECT_FALSE(terminal.takes_lines());
  terminal.type("q");
  expect_shell_back(0);
}

TEST_F(top_on_terminal, follows_its_size) {
  start("0.05");
  terminal.resize(7, 45);
  std::vector<std::string> lines;
  wait_for("a smaller frame", [&] { return (lines = terminal.next_frame()).size() == 7; });
  EXPECT_THAT(lines, testing::Each(testing::SizeIs(testing::Le(45U))));
  EXPECT_THAT(lines.back(), testing::StartsWith(to_string(b.address())));
  terminal.resize(40, 160);
  terminal.await("REDUNDANCY");
}

TEST_F(top_on_terminal, says_that_the_daemon_is_frozen_and_can_still_be_left) {
  start("0.05");
  a.process().pause();
  terminal.await("has not answered");
  terminal.type("q");
  expect_shell_back(0);
}

} // namespace
} // namespace rdsd::harness
