// Tests a primary and its backup through a partition, a daemon's restart and a reboot.
#include <rdsd/socket.hpp>
#include <rdsd/testing.hpp>

#include <iostream>

using namespace std::chrono_literals;

namespace {

// The code under test knows nothing of the simulation.

void run_backup(std::vector<std::string>& log) {
  for (rds::socket socket{"0.0.0.0:4000"};;)
    log.push_back(socket.receive().payload);
}

bool replicate(rds::socket& socket, const rds::endpoint& backup, std::string_view entry) {
  socket.send_to(entry, backup);
  return socket.flush(backup, 3s);
}

void expect(bool holds, const char* claim) {
  if (!holds)
    throw std::runtime_error{claim};
}

void test(std::uint64_t seed) {
  std::vector<std::string> log;
  rds::testing::cluster net{2, seed};
  const auto backup = net.spawn(1, [&log] { run_backup(log); });
  rds::socket primary{net.address(0)};
  const auto there = net.address(1, 4000);
  expect(replicate(primary, there, "one"), "a healthy backup acknowledges");

  net.partition({0}, {1});
  expect(!replicate(primary, there, "two"), "one that is cut off does not");
  net.restart_daemon(0);
  net.heal();
  expect(net.run_until_idle(), "the entry leaves after all");
  expect(log == std::vector<std::string>{"one", "two"}, "each entry arrives once");

  net.reboot(1);
  expect(!net.is_running(backup), "a reboot ends the backup");
}

} // namespace

int main() {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    try {
      test(seed);
    } catch (const std::exception& problem) {
      std::cerr << "failed with seed " << seed << ": " << problem.what() << '\n';
      return 1;
    }
  }
}
