#include "tests/support.hpp"
#include "transport/journal/file.hpp"
#include "transport/journal/shares.hpp"

#include <sys/stat.h>

namespace rdsd::journal {
namespace {

using test::at;
using test::ip;

constexpr socket_id some_socket{7};
constexpr std::uint64_t epoch = 99;

struct journal_file : testing::Test {
  journal_file() {
    written->add(node_started{5, 1});
    written->add(socket_opened{some_socket, 1, 2});
    written->add(socket_bound{some_socket, at("10.0.0.1:4000")});
    written->add(connection_opened{epoch, {ip("10.0.0.1"), ip("10.0.0.2")}});
    written->write(peer_met{epoch, 42});
  }

  image reopened() const { return merge(*read_all(file.get())); }

  unique_fd file = std::move(*create());
  std::unique_ptr<log> written = std::move(begin_anew(file.get(), {image{}})->front());
};

TEST_F(journal_file, gives_a_successor_only_what_was_committed) {
  written->add(published{.socket = some_socket, .tail = 3});
  EXPECT_EQ(reopened().sockets.at(some_socket).tail, 0U);
  written->commit();
  EXPECT_EQ(reopened().sockets.at(some_socket).tail, 3U);
}

TEST_F(journal_file, stays_small_under_endless_traffic_and_forgets_nothing_that_counts) {
  written->write(concluded{some_socket, 1, 10, 2, outcome::refused_no_socket});
  for (std::uint32_t i = 0; i < 100'000; ++i) {
    written->add(numbered{epoch, some_socket, 1 + i * 3, 0, i * 3, 3});
    written->add(concluded{some_socket, 0, i * 3 + 1, 3});
    written->write(finished{epoch, 42, 1 + i * 2, 1, i * 2, 0});
  }
  struct stat size{};
  ASSERT_EQ(fstat(file.get(), &size), 0);
  EXPECT_LT(size.st_blocks * 512, 8 << 20) << "of 14 MB that were written";
  const auto found = reopened();
  const auto& flows = found.sockets.at(some_socket).flows;
  ASSERT_EQ(flows.at(0).runs.size(), 1U);
  EXPECT_EQ(std::tuple(flows.at(0).runs.front().first, flows.at(0).runs.front().count),
            std::tuple(299'999U, 2U));
  EXPECT_EQ(flows.at(1).failures.size(), 1U);
  EXPECT_EQ(found.connections.at(epoch).next_number, 300'001U);
  EXPECT_EQ(found.connections.at(epoch).received.size(), 1U);
  EXPECT_EQ(found.node.incarnation, 5U);
}

TEST_F(journal_file, ignores_a_delivery_from_a_peers_earlier_life) {
  written->write(finished{epoch, 42, 1, 5});
  written->write(peer_met{epoch, 43});
  written->write(finished{epoch, 42, 6, 5});
  EXPECT_TRUE(reopened().connections.at(epoch).received.empty());
}

TEST_F(journal_file, keeps_a_kernels_transports_apart_and_forgets_one_that_begins_again) {
  written->add(kernel_met{epoch, 1, 1000, {50, 60}});
  written->add(finished{epoch, 50, 1, 5});
  written->add(finished{epoch, 60, 3, 5});
  written->add(kernel_met{epoch, 2, 1000, {51, 60}});
  written->write(finished{epoch, 50, 6, 5});
  const auto found = reopened().connections.at(epoch);
  EXPECT_EQ(found.kernel.offset, 1000U);
  EXPECT_THAT(found.received_from_kernel,
              testing::ElementsAre(testing::IsEmpty(), testing::ElementsAre(testing::Key(3))));
}

TEST_F(journal_file, of_a_later_format_or_damaged_is_refused) {
  const std::uint32_t unknown = 2000;
  ASSERT_EQ(pwrite(file.get(), &unknown, sizeof unknown, 65536 + 64), 4);
  EXPECT_EQ(test::complaint(read_all(file.get())), "the journal is damaged");
  ASSERT_EQ(pwrite(file.get(), &unknown, sizeof unknown, 8), 4);
  EXPECT_EQ(test::complaint(read_all(file.get())),
            "the journal has format 2000, and this rdsd knows 4");
}

/// The journal after a daemon with two loops has started: the socket and the peer are on different
/// ones.
struct two_logs : journal_file {
  two_logs() {
    placement places{2};
    places.of(socket_id{1});
    logs = std::move(*begin_anew(file.get(), share_out(reopened(), 2, places)));
  }

  log& of_peer() { return *logs.at(0); }
  log& of_socket() { return *logs.at(1); }

  std::vector<std::unique_ptr<log>> logs;
};

TEST_F(two_logs, amount_to_what_one_would_have_held) {
  of_peer().write(numbered{epoch, some_socket, 1, 0, 0, 10});
  of_peer().write(finished{epoch, 42, 1, 2, 1, 1});
  of_socket().write(finished{epoch, 42, 3, 5, 1, 0});
  of_socket().write(published{.socket = some_socket, .tail = 5});
  of_socket().write(applied{some_socket, 0, 4});
  const auto found = reopened();
  EXPECT_EQ(found.sockets.at(some_socket).tail, 5U);
  EXPECT_EQ(found.sockets.at(some_socket).flows.at(0).runs.front().first, 5U);
  EXPECT_EQ(found.connections.at(epoch).next_number, 11U);
  EXPECT_THAT(found.connections.at(epoch).received,
              testing::ElementsAre(testing::Key(1), testing::Key(3)));
}

TEST_F(two_logs, leave_out_what_a_log_holds_only_because_it_lags) {
  of_socket().write(finished{epoch, 42, 1, 5});
  of_peer().add(peer_met{epoch, 43, 1});
  of_peer().write(socket_gone{some_socket});
  const auto found = reopened();
  EXPECT_EQ(found.connections.at(epoch).peer_epoch, 43U);
  EXPECT_TRUE(found.connections.at(epoch).received.empty());
  EXPECT_TRUE(found.sockets.empty());
}

TEST_F(two_logs, leave_out_what_came_from_a_kernels_earlier_life) {
  of_socket().add(kernel_met{epoch, 1, 1000, {50, 60}});
  of_socket().add(finished{epoch, 50, 1, 5});
  of_socket().write(finished{epoch, 60, 3, 5});
  of_peer().write(kernel_met{epoch, 2, 1000, {51, 60}});
  EXPECT_THAT(reopened().connections.at(epoch).received_from_kernel,
              testing::ElementsAre(testing::IsEmpty(), testing::ElementsAre(testing::Key(3))));
}

TEST_F(two_logs, forget_together_what_the_peer_has_confirmed_to_either) {
  of_peer().write(finished{epoch, 42, 1, 2, 1, 0});
  of_socket().write(finished{epoch, 42, 3, 1, 1, 0});
  of_socket().write(finished{epoch, 42, 4, 1, 3, 0});
  EXPECT_THAT(reopened().connections.at(epoch).received, testing::ElementsAre(testing::Key(3)));
}

TEST_F(two_logs, give_inherited_numbers_to_the_one_that_can_take_them_back) {
  of_peer().write(numbered{epoch, some_socket, 1, 0, 0, 10});
  placement swapped{2};
  swapped.of(ip("10.0.0.9"));
  logs = std::move(*begin_anew(file.get(), share_out(reopened(), 2, swapped)));
  EXPECT_EQ(reopened().sockets.at(some_socket).flows.at(0).runs.size(), 1U);
  logs.at(1)->write(rewound{epoch, some_socket, 11, 0});
  EXPECT_TRUE(reopened().sockets.at(some_socket).flows.at(0).runs.empty());
}

} // namespace
} // namespace rdsd::journal
