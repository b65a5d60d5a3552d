#include "integration/tools/support.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>

#include <random>

namespace rdsd::harness {

testing::AssertionResult same_bytes(std::string_view actual, std::string_view expected) {
  if (actual == expected)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << actual.size() << " bytes for " << expected.size() << ", which differ from byte "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

std::string noise(std::size_t size) {
  std::minstd_rand numbers{size + 1};
  std::string bytes(size, '\0');
  for (char& byte : bytes)
    byte = static_cast<char>(numbers() >> 8);
  return bytes;
}

void await_listening(child_process& receiver) {
  wait_for("rds-recv to listen", [&] {
    const bool running = receiver.running();
    const bool listened = receiver.errors().find("listening on") != std::string::npos;
    if (!running && !listened)
      throw std::runtime_error{"rds-recv ended: " + receiver.errors()};
    return listened;
  });
}

pipe_ends::pipe_ends() {
  std::array<int, 2> fds{};
  checked(::pipe2(fds.data(), O_CLOEXEC), "cannot make a pipe");
  reader.reset(fds[0]);
  writer.reset(fds[1]);
}

void pipe_ends::write(std::string_view bytes) const {
  checked(::write(writer.get(), bytes.data(), bytes.size()), "cannot write to a pipe");
}

terminal::terminal() {
  termios raw{};
  ::cfmakeraw(&raw);
  int screen = -1;
  int device = -1;
  checked(::openpty(&screen, &device, nullptr, &raw, nullptr), "cannot make a terminal");
  screen_.reset(screen);
  device_.reset(device);
}

std::string terminal::await(std::string_view text) {
  while (shown_.find(text) == std::string::npos) {
    if (!polls(screen_.get(), POLLIN))
      throw std::runtime_error{"the terminal shows only: " + testing::PrintToString(shown_)};
    std::array<char, 4096> bytes{};
    const auto count = checked(::read(screen_.get(), bytes.data(), bytes.size()), "cannot read");
    shown_.append(bytes.data(), static_cast<std::size_t>(count));
  }
  return shown_;
}

std::unique_ptr<child_process> two_nodes::start_receiver(const words& flags,
                                                         const child_options& options) const {
  words command{"rds-recv", target};
  command.insert(command.end(), flags.begin(), flags.end());
  auto receiver = start_on(b, command, options);
  await_listening(*receiver);
  return receiver;
}

words two_nodes::send_command(const words& arguments) const {
  words command{"rds-send", target};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

finished_process two_nodes::send(const words& arguments, std::string input) const {
  return run_on(a, send_command(arguments), {.input = std::move(input)});
}

void two_nodes::await_acknowledged(std::uint64_t datagrams) const {
  wait_for("acknowledgements", [&] { return a.counter("datagrams_acknowledged") >= datagrams; });
}

} // namespace rdsd::harness
