#include "tests/security/rings.hpp"
#include "tests/support.hpp"

#include <fmt/core.h>

namespace rdsd::test {
namespace {

const std::string key_text = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1eff";
const std::string other_key_text(64, 'b');

TEST(key_file, reads_the_bytes_in_order) {
  const auto keys = *parse_keys(key_text + "\n" + other_key_text + "\n");
  ASSERT_EQ(keys.size(), 2U);
  EXPECT_EQ(keys[0][1], 0x01);
  EXPECT_EQ(keys[0][30], 0x1e);
  EXPECT_EQ(keys[0][31], 0xff);
  EXPECT_EQ(keys[1][0], 0xbb);
}

TEST(key_file, means_the_same_however_it_was_saved) {
  const auto clean = *parse_keys(key_text + "\n" + other_key_text + "\n");
  const std::string mark = "\xEF\xBB\xBF";
  const std::vector<std::string> texts{
      key_text + "\n" + other_key_text,
      key_text + "\r\n" + other_key_text + "\r\n",
      key_text + "\r" + other_key_text + "\r",
      mark + key_text + "\r\n" + mark + other_key_text,
      "\n\n \t" + key_text + " \xC2\xA0\n  \n" + std::string(64, 'B') + "\n\n",
      "# caf\xE9\n" + key_text + " # until May\n" + other_key_text + "#\n",
      key_text + "\n" + other_key_text + "\n" + key_text,
  };
  for (const auto& text : texts) {
    const auto keys = parse_keys(text);
    ASSERT_TRUE(succeeds(keys)) << text;
    EXPECT_EQ(*keys, clean) << text;
  }
}

TEST(key_file, an_error_names_its_cause_and_shows_no_key) {
  std::string too_many;
  for (std::size_t i = 0; i <= max_keys; ++i)
    too_many += fmt::format("{:064x}\n", i);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it has no key"},
      {"# " + key_text, "it has no key"},
      {"\r\n\r\n" + key_text.substr(1), "line 3 is not a key"},
      {key_text.substr(1), "it has 63 hex digits"},
      {key_text + other_key_text, "it has 128 hex digits"},
      {"0x" + key_text.substr(2), "character 2 is not a hex digit"},
      {key_text + " " + other_key_text, "character 65 is not a hex digit"},
      {std::string{"\xFF\xFE"
                   "0\0",
                   4},
       "UTF-16"},
      {too_many, "more than 16 keys"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(complaint(parse_keys(text)), testing::HasSubstr(cause));
    EXPECT_THAT(complaint(parse_keys(text)), testing::Not(testing::HasSubstr("0a0b")));
  }
}

// The values are Python's hmac module's. Other ones would cut a cluster in two during an upgrade.
TEST(keyring, derives_ids_and_secrets_as_the_wire_format_says) {
  const auto ring = ring_of({1});
  EXPECT_EQ(to_string(ring->ids().at(0)), "5a7a8a31f37069a0");
  std::string secret;
  for (const auto each : *ring->secret(ring->ids().at(0)))
    secret += fmt::format("{:02x}", each);
  EXPECT_EQ(secret, "8a488efa5e557fe383b3709f2698a4bd1b17ec7f41a54e1d7ac6cdd8eb15c0e5");
  EXPECT_EQ(ring->secret(key_id{1}), nullptr);
}

} // namespace
} // namespace rdsd::test
