#include "tests/support.hpp"
#include "transport/journal/log.hpp"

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

  image reopened() const { return (*log::open(file.get()))->state(); }

  unique_fd file = std::move(*log::create());
  std::unique_ptr<log> written = std::move(*log::open(file.get()));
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

TEST_F(journal_file, of_a_later_format_or_damaged_is_refused) {
  const std::uint32_t unknown = 2000;
  ASSERT_EQ(pwrite(file.get(), &unknown, sizeof unknown, 64), 4);
  EXPECT_EQ(test::complaint(log::open(file.get())), "the journal is damaged");
  ASSERT_EQ(pwrite(file.get(), &unknown, sizeof unknown, 8), 4);
  EXPECT_EQ(test::complaint(log::open(file.get())),
            "the journal has format 2000, and this rdsd knows 1");
}

// An upgrade hands the journal to a daemon of the next release.
TEST(journal_format, keeps_its_records_places_and_sizes) {
  const auto sizes = []<class... Records>(std::variant<Records...>* /*all*/) {
    return std::vector<std::size_t>{sizeof(Records)...};
  }(static_cast<record*>(nullptr));
  EXPECT_THAT(sizes, testing::ElementsAre(16, 24, 32, 8, 8, 48, 64, 16, 8, 48, 40, 32, 24, 16));
}

} // namespace
} // namespace rdsd::journal
