// Appends a leader's lines to a file, and tells it how many are on the disk. After a crash it goes
// on from what the file holds.
//
//   rds-log-follower ADDR:PORT FILE
#include "messages.hpp"

#include <rdsd/socket.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

using namespace std::chrono_literals;

namespace {

void require(bool has_worked, const char* action) {
  if (!has_worked)
    throw std::system_error{errno, std::generic_category(), action};
}

/// Counts the whole lines, and cuts off one that a crash has left unfinished.
std::uint64_t recover(const char* path, int file) {
  std::uint64_t count = 0;
  off_t size = 0;
  std::ifstream lines{path};
  for (std::string line; std::getline(lines, line) && !lines.eof(); ++count)
    size += std::ssize(line) + 1;
  require(lines.eof() && ftruncate(file, size) == 0, "cannot recover the log");
  return count;
}

void store(int file, std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t written = write(file, lines.data(), lines.size());
    require(written >= 0, "cannot write the log");
    lines.remove_prefix(static_cast<std::size_t>(written));
  }
  require(fdatasync(file) == 0, "cannot sync the log");
}

} // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: rds-log-follower ADDR:PORT FILE\n";
    return 2;
  }
  rds::socket socket{argv[1]};
  const int file = open(argv[2], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  require(file >= 0, "cannot open the log");
  std::uint64_t count = recover(argv[2], file);

  number_bytes index{};
  std::string line(max_line_bytes, '\0');
  const auto room = rds::scatter(index, line);
  for (;;) {
    // All that has arrived, up to 1 MiB, shares one sync.
    std::string batch;
    std::optional got = socket.receive(room);
    const rds::endpoint leader = got->from;
    while (got) {
      if (got->size == 0)
        return 0;
      // Any other is a repeat, or lies behind a gap. The answer has the leader put that right.
      if (got->size > sizeof index && !got->truncated() && decode(index) == count) {
        batch.append(line, 0, got->size - sizeof index);
        ++count;
      }
      got = batch.size() < (1U << 20) ? socket.try_receive(room) : std::nullopt;
    }
    store(file, batch);
    // A leader that gets no answer asks again.
    std::ignore = socket.try_send_to(encode(count), leader, {0, 10s});
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
