#pragma once

#include "integration/soak/endurance/testbed.hpp"
#include "tests/seed.hpp"

namespace rdsd::soak {

/// Deals faults from a shuffled deck, a few each second. Many last a while, so they overlap. The
/// seed decides each fault, its victim and its length.
class fault_dealer {
public:
  fault_dealer(testbed& bed, const plan& chosen);

  /// Ends the faults whose time is up, and starts the next if it is due.
  void step();
  /// Ends all faults now.
  void mend_all();

  std::size_t decks_dealt() const { return decks_dealt_; }
  /// How many there have been of each kind.
  std::vector<std::pair<std::string_view, std::uint64_t>> tally() const;

private:
  struct kind {
    std::string_view name;
    void (fault_dealer::*strike)(std::size_t place);
    std::size_t per_deck = 1;
    /// It ends a daemon, so the steady nodes are spared.
    bool ends_daemon = false;
    std::uint64_t count = 0;
  };
  struct absence {
    clock::time_point until;
    bool is_pause = false;
  };

  void reset_links(std::size_t place);
  void abort_connections(std::size_t place);
  void open_black_hole(std::size_t place);
  void terminate(std::size_t place);
  void kill(std::size_t place);
  void kill_twice(std::size_t place);
  void pause(std::size_t place);
  void kill_keeper(std::size_t place);
  void lose_state(std::size_t place);

  void deal();
  void mend_until(clock::time_point when);
  void bring_back(std::size_t place);
  void apply_black_holes() const;
  clock::time_point some_time_on();

  testbed& bed_;
  test::dice luck_;
  /// Shorter in a short run, which must still get through a deck.
  seconds longest_gap_;
  std::vector<kind> kinds_;
  /// Indexes into `kinds_`.
  std::vector<std::size_t> deck_;
  std::size_t decks_dealt_ = 0;
  clock::time_point next_;
  /// By place.
  std::map<std::size_t, absence> absent_;
  /// By their end.
  std::multimap<clock::time_point, packet_filter::black_hole> holes_;
};

} // namespace rdsd::soak
