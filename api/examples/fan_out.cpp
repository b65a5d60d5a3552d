// Sends one message to several destinations from one socket, and learns from the event queue what
// became of each copy.
//
//   rds-fan-out MESSAGE HOST:PORT...
#include <rdsd/socket.hpp>

#include <iostream>
#include <vector>

using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: rds-fan-out MESSAGE HOST:PORT...\n";
    return 2;
  }
  std::vector<rds::endpoint> replicas;
  for (int i = 2; i < argc; ++i)
    replicas.push_back(rds::endpoint::resolve(argv[i]).front());

  rds::socket socket{rds::source_for(replicas.front())};
  socket.enable_events();
  for (const auto& replica : replicas)
    socket.send_to(argv[1], replica);

  // Each datagram ends in exactly one event.
  bool all_arrived = true;
  for (std::size_t open = replicas.size(); open > 0;) {
    const auto event = socket.next_event(30s);
    if (!event) {
      // Cancelling gives the silent ones their outcome, too.
      for (const auto& replica : replicas)
        socket.cancel(replica);
    } else if (event->type == rds::event_type::acknowledged) {
      std::cout << event->destination << " acknowledged\n";
      open -= event->count;
    } else if (event->type == rds::event_type::refused ||
               event->type == rds::event_type::in_doubt) {
      std::cout << event->destination
                << (event->type == rds::event_type::refused ? " refused: " : " in doubt: ")
                << describe(event->reason) << '\n';
      all_arrived = false;
      --open;
    }
  }
  return all_arrived ? 0 : 1;
} catch (const rds::error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
