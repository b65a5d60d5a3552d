#include "api/control/admin.hpp"
#include "cli/common/command_line.hpp"
#include "cli/common/deadline.hpp"
#include "cli/common/io.hpp"
#include "cli/common/route.hpp"
#include "cli/common/terminal.hpp"
#include "cli/common/watchdog.hpp"
#include "cli/rdsctl/commands.hpp"

#include <fmt/core.h>

#include <thread>

namespace rdsd::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view ping_help = R"(Usage: rdsctl ping [OPTION]... HOST

Sends datagrams to port 0 of the node at HOST, which answers them, and shows
each round trip. The first may include making the link. A ping cannot get lost,
so one without an answer ends the command, with status 1.

      --count N           how many to send (default: 3)
      --interval SECONDS  the pause between them (default: 0.2)
      --timeout SECONDS   the longest wait for an answer
                          (default: 5; 0 waits for ever)
      --from ADDR         send from here (default: the node's best address)
      --class NAME        send in this traffic class

Example:
  rdsctl ping --count 10 127.0.0.2
)";

/// A refusal does not end a wait for datagrams.
constexpr auto look_every = 200ms;

double round_trip_ms(rds::socket& socket, const rds::endpoint& node, const deadline& patience) {
  socket.send({});
  do {
    const auto turn = std::chrono::milliseconds{patience.remaining().milliseconds()};
    const auto answer = socket.receive({}, turn < 0ms ? look_every : std::min(turn, look_every));
    if (answer && answer->from == node)
      return std::chrono::duration<double, std::milli>{patience.elapsed()}.count();
    // If the ping was refused, this throws the reason.
    static_cast<void>(socket.flush(0s));
  } while (!patience.has_passed());
  const auto status = control::fetch_status();
  const auto why = why_silent(status, socket, node);
  if (status) // A ping that is cut off by the close would count as a lost datagram.
    socket.cancel(node);
  throw_failure({ETIMEDOUT, fmt::format("no answer from {} within {} s: {}", node.address(),
                                        patience.length_seconds(), why)});
}

} // namespace

int ping_command(const std::vector<std::string>& arguments) {
  const command_line given{arguments,
                           {ping_help, {}, {"count", "interval", "timeout", "from", "class"}}};
  given.limit_operands(1);
  const std::uint64_t count = given.count("count").value_or(3);
  const auto interval = given.seconds("interval").value_or(200ms);
  const auto patience = given.seconds("timeout").value_or(5s);
  const auto hosts = resolve(given.first_operand("HOST"), port_rule::forbidden);
  const auto from = given.text("from");
  const auto sources = from ? resolve(*from, port_rule::optional) : std::vector<rds::endpoint>{};

  std::optional<watchdog> guard{patience};
  rds::socket socket;
  socket.set_linger(0s);
  if (const auto name = given.text("class"))
    socket.set_traffic_class(*name);
  const rds::endpoint node = bind_and_connect(socket, sources, hosts);
  guard.reset();

  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  double sum = 0;
  for (std::uint64_t done = 0; done < count; ++done) {
    if (done > 0)
      std::this_thread::sleep_for(interval);
    const double taken = round_trip_ms(socket, node, deadline{patience});
    print(fmt::format("reply {} from {}: {:.3f} ms\n", done + 1, node.address(), taken));
    least = std::min(least, taken);
    most = std::max(most, taken);
    sum += taken;
  }
  print(fmt::format("{} answered: min {:.3f} ms, mean {:.3f} ms, max {:.3f} ms\n",
                    count_text(count, "ping"), least, sum / static_cast<double>(count), most));
  return 0;
}

} // namespace rdsd::cli
