#include "transport/security/admission.hpp"

#include "tests/support.hpp"

namespace rdsd::test {
namespace {

subnet net(std::string_view text) {
  return *subnet::parse(text);
}

TEST(admission, without_settings_lets_everybody_in) {
  EXPECT_TRUE(admission{}.check(ip("192.0.2.1")));
  EXPECT_TRUE(admission{}.check_kernel(ip("2001:db8::1")));
}

TEST(admission, a_list_shuts_out_all_that_it_lacks_in_either_family) {
  const admission door{{net("192.0.2.0/25"), net("2001:db8::7")}, {net("198.51.100.1")}};
  for (const char* inside : {"192.0.2.127", "2001:db8::7", "198.51.100.1"}) {
    EXPECT_TRUE(door.check(ip(inside))) << inside;
    EXPECT_TRUE(door.check_kernel(ip(inside))) << inside;
  }
  for (const char* outside : {"192.0.2.128", "2001:db8::8", "127.0.0.1"}) {
    EXPECT_EQ(complaint(door.check(ip(outside))),
              std::string{outside} + " is not listed with --allow-peer");
    EXPECT_FALSE(door.check_kernel(ip(outside))) << outside;
  }
  EXPECT_FALSE(admission{{net("::/0")}}.check(ip("192.0.2.1")));
}

TEST(admission, with_a_key_a_kernel_must_be_listed_as_one) {
  const admission door{{net("192.0.2.0/24")}, {net("192.0.2.9")}, true};
  EXPECT_TRUE(door.check_kernel(ip("192.0.2.9")));
  EXPECT_TRUE(door.check(ip("192.0.2.8")));
  EXPECT_THAT(complaint(door.check_kernel(ip("192.0.2.8"))), testing::HasSubstr("--kernel-peer"));
}

} // namespace
} // namespace rdsd::test
