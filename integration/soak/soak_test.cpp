// The soak's checker, and short runs of the program. No speed or memory figure is judged.
#include "integration/harness/programs.hpp"
#include "integration/soak/endurance/ledger.hpp"
#include "integration/soak/endurance/payloads.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace rdsd::soak {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr flow_key some_flow{3, 1};

/// The sender has a letter for each datagram: acknowledged, refused, in doubt, or ? for no outcome.
/// Returns the counts of lost, repeated, reordered, unexpected and unsettled ones.
std::vector<std::uint64_t> breaches(std::string_view outcomes,
                                    const std::vector<std::uint64_t>& arrivals) {
  ledger sender;
  sender.note(some_flow, fact::accepted, 0, outcomes.size());
  const std::map<char, fact> meanings{
      {'a', fact::acknowledged}, {'r', fact::refused}, {'d', fact::in_doubt}};
  for (std::size_t number = 0; number < outcomes.size(); ++number)
    if (outcomes[number] != '?')
      sender.note(some_flow, meanings.at(outcomes[number]), number);
  ledger receiver;
  for (const auto number : arrivals)
    receiver.note(some_flow, fact::arrived, number);
  std::stringstream text;
  receiver.write(text);
  sender.append(text);
  const auto found = sender.check();
  return {found.lost, found.repeated, found.reordered, found.unexpected, found.without_one_outcome};
}

harness::finished_process run_soak(harness::words arguments) {
  arguments.insert(arguments.begin(), "rdsd-soak");
  harness::child_process soak{harness::built(arguments)};
  const int status = soak.wait(10 * harness::patience());
  return {status, soak.output(), soak.errors()};
}

TEST(soak_ledger, accepts_gaps_that_the_sender_was_told_of) {
  EXPECT_THAT(breaches("aaaa", {0, 1, 2, 3}), ElementsAre(0, 0, 0, 0, 0));
  EXPECT_THAT(breaches("addrra", {0, 1, 5}), ElementsAre(0, 0, 0, 0, 0));
}

TEST(soak_ledger, finds_each_breach_of_the_promise) {
  EXPECT_THAT(breaches("aaaa", {0, 2, 3}), ElementsAre(1, 0, 0, 0, 0));
  EXPECT_THAT(breaches("aaaa", {0, 1}), ElementsAre(2, 0, 0, 0, 0));
  EXPECT_THAT(breaches("aaaa", {0, 1, 2, 1, 2, 3}), ElementsAre(0, 2, 0, 0, 0));
  EXPECT_THAT(breaches("ad", {0, 1, 1}), ElementsAre(0, 1, 0, 0, 0));
  EXPECT_THAT(breaches("aaaa", {0, 3, 1, 2}), ElementsAre(0, 0, 2, 0, 0));
  EXPECT_THAT(breaches("adaa", {0, 2, 1, 2, 3}), ElementsAre(0, 1, 1, 0, 0));
  EXPECT_THAT(breaches("ara", {0, 1, 2}), ElementsAre(0, 0, 0, 1, 0));
  EXPECT_THAT(breaches("aa", {0, 1, 2}), ElementsAre(0, 0, 0, 1, 0));
  EXPECT_THAT(breaches("aa?", {0, 1, 2}), ElementsAre(0, 0, 0, 0, 1));
}

TEST(soak_ledger, finds_a_second_outcome_and_a_ledger_that_is_cut_short) {
  ledger book;
  book.note(some_flow, fact::accepted, 0, 2);
  book.note(some_flow, fact::in_doubt, 0, 2);
  book.note(some_flow, fact::refused, 1);
  EXPECT_EQ(book.check().without_one_outcome, 1U);
  std::istringstream half{"run 3 1 4 0 2\nrun 3"};
  EXPECT_THROW(book.append(half), std::runtime_error);
}

TEST(soak_payloads, a_changed_byte_or_size_is_found) {
  const payloads all{7};
  std::string room(payloads::most_bytes, '\0');
  for (std::uint64_t number = 0; number < 1000; ++number) {
    auto datagram = room.substr(0, all.make({some_flow, number}, room.data()));
    EXPECT_EQ(all.check(datagram).value().number, number);
    EXPECT_FALSE(all.check(datagram + 'x'));
    EXPECT_FALSE(all.check(datagram.substr(0, datagram.size() - 1)));
    if (datagram.size() > sizeof(label)) {
      datagram.back() ^= 1;
      EXPECT_FALSE(all.check(datagram));
    }
  }
}

/// Status 3 is for a figure.
auto held() {
  return AnyOf(0, 3);
}

TEST(soak, delivery_holds_through_each_kind_of_fault) {
  const auto ended = run_soak({"--part", "endurance", "--seconds", "3", "--nodes", "5"});
  EXPECT_THAT(ended.status, held()) << ended.output << ended.errors;
  EXPECT_THAT(ended.output, AllOf(ContainsRegex(R"(\| acknowledged \| [1-9])"),
                                  ContainsRegex(R"(\| Restarts after SIGKILL \| [1-9])"),
                                  ContainsRegex(R"(\| Losses of daemon and keeper \| [1-9])"),
                                  HasSubstr("| Repeated | 0 | 0 | met |")));
  if (ended.errors.find("no black holes") == std::string::npos) {
    EXPECT_THAT(ended.output, ContainsRegex(R"(\| Black holes \| [1-9])"));
  }
}

TEST(soak, fails_when_a_datagram_is_lost_repeated_or_reordered) {
  const auto ended = run_soak(
      {"--part", "endurance", "--seconds", "0.1", "--nodes", "3", "--no-key", "--sabotage"});
  EXPECT_EQ(ended.status, 1) << ended.errors;
  EXPECT_THAT(ended.output, AllOf(HasSubstr("| Acknowledged, but lost | 1 | 0 | BROKEN |"),
                                  HasSubstr("| Repeated | 1 | 0 | BROKEN |"),
                                  HasSubstr("| Reordered | 1 | 0 | BROKEN |")))
      << ended.errors;
}

TEST(soak, measures_hubs_of_two_sizes_and_the_rate_with_a_key) {
  const auto ended =
      run_soak({"--part", "scale", "--peers", "10", "--sockets", "50", "--runs", "1",
                "--run-seconds", "0.01", "--idle-seconds", "0.01", "--part", "key-rate"});
  EXPECT_THAT(ended.status, held()) << ended.output << ended.errors;
  EXPECT_THAT(ended.output,
              AllOf(HasSubstr("| Alone | 1 peers, 5 sockets | 10 peers, 50 sockets |"),
                    HasSubstr("KiB per idle peer, without a key"),
                    HasSubstr("KiB per idle peer, with a key"),
                    HasSubstr("a multiple of plain ZeroMQ's"), Not(HasSubstr("FAILED"))));
}

TEST(soak, fails_when_the_daemons_reject_a_flag) {
  const auto ended = run_soak({"--part", "endurance", "--daemon-flag=--no-such-flag"});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.output, HasSubstr("FAILED"));
  EXPECT_THAT(ended.errors, HasSubstr("rdsd did not start"));
}

TEST(soak, rejects_wrong_arguments_before_it_starts) {
  for (const auto& arguments : std::vector<harness::words>{{"--part", "sprint"},
                                                           {"--nodes", "2"},
                                                           {"--peers", "10.5"},
                                                           {"--seconds", "nan"},
                                                           {"--part", "key-rate", "--no-key"}}) {
    const auto ended = run_soak(arguments);
    EXPECT_EQ(ended.status, 2);
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, HasSubstr(arguments.front()));
  }
}

} // namespace
} // namespace rdsd::soak
