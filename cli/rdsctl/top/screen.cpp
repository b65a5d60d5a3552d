#include "cli/rdsctl/top/screen.hpp"

#include "cli/common/io.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <tuple>

namespace rdsd::cli::top {
namespace {

/// The alternate screen, the cursor, and wrapping at the right edge.
constexpr std::string_view enter_codes = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view leave_codes = "\033[m\033[?7h\033[?25h\033[?1049l";

window window_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {80, 24};
  return {size.ws_col, size.ws_row};
}

bool is_in_background() {
  const auto group = tcgetpgrp(STDOUT_FILENO);
  return group > 0 && group != getpgrp();
}

} // namespace

screen::screen() : reads_keys_(isatty(STDIN_FILENO) != 0) {
  sigemptyset(&watched_);
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH})
    if (struct sigaction now{}; sigaction(each, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
      sigaddset(&watched_, each);
  signals_.reset(signalfd(-1, &watched_, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_)
    throw_failure(system_failure("cannot watch for signals"));
  sigprocmask(SIG_BLOCK, &watched_, nullptr);
}

screen::~screen() {
  give_back();
  sigprocmask(SIG_UNBLOCK, &watched_, nullptr);
}

void screen::take_over() {
  termios modes{};
  if (modes_before_ || tcgetattr(STDOUT_FILENO, &modes) != 0)
    return;
  modes_before_ = modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(ECHO | ICANON);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
  print(enter_codes);
}

void screen::give_back() {
  // After SIGSTOP and `bg` the shell has the terminal, and changing that would stop us.
  if (modes_before_ && !is_in_background()) {
    std::ignore = write(STDOUT_FILENO, leave_codes.data(), leave_codes.size());
    tcsetattr(STDOUT_FILENO, TCSANOW, &*modes_before_);
  }
  modes_before_.reset();
}

void screen::draw(const frame& content) {
  if (is_in_background())
    return give_back();
  take_over();
  const auto size = window_size();
  const auto lines = fit(content, size);
  std::string codes;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const auto& [text, style] = lines[row];
    codes += fmt::format("\033[{};1H", row + 1);
    if (style == emphasis::heading)
      codes += fmt::format("\033[7m{:{}}\033[m", text, size.columns);
    else // Erasing from the last column would take its character too.
      codes += fmt::format("{}{}\033[m{}", style == emphasis::trouble ? "\033[1m" : "", text,
                           text.size() < size.columns ? "\033[K" : "");
  }
  if (lines.size() < size.rows)
    codes += fmt::format("\033[{};1H\033[J", lines.size() + 1);
  print(codes);
}

screen::wish screen::wait(int other_fd, int wait_ms) {
  const int keys = reads_keys_ && modes_before_ ? STDIN_FILENO : -1;
  std::array<pollfd, 3> watched{
      {{signals_.get(), POLLIN, 0}, {keys, POLLIN, 0}, {other_fd, POLLIN, 0}}};
  poll(watched.data(), watched.size(), wait_ms);
  if (watched[0].revents != 0)
    return take_signal();
  return watched[1].revents != 0 ? take_keys() : wish::none;
}

screen::wish screen::take_signal() {
  signalfd_siginfo caught{};
  if (read(signals_.get(), &caught, sizeof caught) <= 0)
    return wish::none;
  const auto number = static_cast<int>(caught.ssi_signo);
  if (number == SIGWINCH)
    return wish::redraw;
  give_back(); // After SIGCONT too, since a shell may have set its own modes.
  if (number != SIGCONT) {
    sigset_t this_one;
    sigemptyset(&this_one);
    sigaddset(&this_one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &this_one, nullptr);
    sigprocmask(SIG_BLOCK, &this_one, nullptr);
  }
  return wish::redraw;
}

screen::wish screen::take_keys() {
  std::array<char, 64> typed{};
  const auto count = read(STDIN_FILENO, typed.data(), typed.size());
  if (count < 0 && errno == EAGAIN)
    return wish::none;
  if (count <= 0) // The terminal has gone.
    return wish::quit;
  const std::string_view keys{typed.data(), static_cast<std::size_t>(count)};
  return keys.find('q') != std::string_view::npos || keys == "Q" ? wish::quit : wish::redraw;
}

} // namespace rdsd::cli::top
