// Which addresses are paired, and what that is worth.
#include "tests/support.hpp"
#include "transport/protocol/links/rails.hpp"

namespace rdsd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<rail> rails(std::initializer_list<const char*> subnets) {
  std::vector<rail> made;
  for (const auto* text : subnets) {
    const auto each = *subnet::parse(text);
    made.push_back({each.base, each.bits});
  }
  return made;
}

std::vector<std::string> chosen(const std::vector<rail>& ours, const std::vector<rail>& theirs,
                                const dial_policy& policy = {}) {
  std::vector<std::string> lines;
  for (const auto& [local, remote] : match_rails(ours, theirs, policy).chosen)
    lines.push_back(to_string(local) + " " + to_string(remote));
  return lines;
}

TEST(subnet, contains_what_shares_its_prefix_and_family) {
  const auto half = *subnet::parse("10.0.0.128/25");
  EXPECT_TRUE(half.contains(ip("10.0.0.255")));
  EXPECT_FALSE(half.contains(ip("10.0.0.127")));
  EXPECT_FALSE(subnet::parse("::/0")->contains(ip("10.0.0.1")));
  EXPECT_TRUE(subnet::parse("fd00::1")->contains(ip("fd00::1")));
  EXPECT_FALSE(subnet::parse("fd00::1")->contains(ip("fd00::2")));
  EXPECT_THAT(complaint(subnet::parse("10.0.0.0/33")), HasSubstr("from 0 to 32"));
  EXPECT_THAT(complaint(subnet::parse("10.0.0.0/")), HasSubstr("prefix length"));
}

TEST(rail_match, pairs_by_subnet_in_whatever_order_they_are_listed) {
  EXPECT_THAT(chosen(rails({"10.0.0.1/24", "10.0.1.1/24"}), rails({"10.0.1.2", "10.0.0.2"})),
              ElementsAre("10.0.0.1 10.0.0.2", "10.0.1.1 10.0.1.2"));
}

TEST(rail_match, on_one_subnet_is_the_same_from_both_ends) {
  const auto one = rails({"10.0.0.9/24", "10.0.0.1/24"});
  const auto other = rails({"10.0.0.5/24", "10.0.0.7/24"});
  EXPECT_THAT(chosen(one, other), ElementsAre("10.0.0.1 10.0.0.5", "10.0.0.9 10.0.0.7"));
  EXPECT_THAT(chosen(other, one), ElementsAre("10.0.0.5 10.0.0.1", "10.0.0.7 10.0.0.9"));
  EXPECT_EQ(match_rails(one, other, {}).spare.size(), 2U);
}

TEST(rail_match, finds_a_partner_for_a_rail_whose_own_is_down_or_missing) {
  auto ours = rails({"10.0.0.1/24", "10.0.0.3/24"});
  EXPECT_THAT(chosen(ours, rails({"10.0.0.2"})),
              ElementsAre("10.0.0.1 10.0.0.2", "10.0.0.3 10.0.0.2"));
  ours[0].up = false;
  EXPECT_THAT(chosen(ours, rails({"10.0.0.2", "10.0.0.4"})),
              ElementsAre("10.0.0.1 10.0.0.2", "10.0.0.3 10.0.0.4", "10.0.0.3 10.0.0.2"));
}

TEST(rail_match, leaves_alone_what_is_on_no_subnet_of_ours_unless_it_is_allowed) {
  const auto ours = rails({"10.0.0.1/24"});
  const auto theirs = rails({"192.0.2.2"});
  EXPECT_THAT(chosen(ours, theirs), IsEmpty());
  EXPECT_THAT(chosen(ours, theirs, {{*subnet::parse("192.0.2.0/24")}}),
              ElementsAre("10.0.0.1 192.0.2.2"));
}

TEST(rail_match, never_leads_back_to_this_machine_on_a_remote_peers_word) {
  const auto ours = rails({"127.0.0.1/8", "172.17.0.1/16", "fe80::1%1/64"});
  const auto theirs = rails({"127.0.0.2", "172.17.0.1", "fe80::2"});
  EXPECT_THAT(chosen(ours, theirs), IsEmpty());
  EXPECT_THAT(chosen(ours, theirs, {.peer_is_local = true}), ElementsAre("127.0.0.1 127.0.0.2"));
}

TEST(redundancy, counts_devices_and_not_links_or_addresses) {
  auto ours = rails({"10.0.0.1", "10.0.1.1"});
  auto theirs = rails({"10.0.0.2", "10.0.1.2"});
  const address_pair first{ours[0].address, theirs[0].address};
  const address_pair second{ours[1].address, theirs[1].address};
  EXPECT_EQ(redundancy_of({}, ours, theirs), redundancy::down);
  EXPECT_EQ(redundancy_of(std::array{first, first}, ours, theirs), redundancy::single);
  EXPECT_EQ(redundancy_of(std::array{first, second}, ours, theirs), redundancy::symmetric);
  ours[0].device = ours[1].device = 4;
  EXPECT_EQ(redundancy_of(std::array{first, second}, ours, theirs), redundancy::asymmetric);
  theirs[0].device = theirs[1].device = 2;
  EXPECT_EQ(redundancy_of(std::array{first, second}, ours, theirs), redundancy::single);
}

} // namespace
} // namespace rdsd::test
