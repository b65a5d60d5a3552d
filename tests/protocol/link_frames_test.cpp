// The frames with which link groups run their links.
#include "tests/support.hpp"
#include "transport/protocol/wire/link_frames.hpp"

namespace rdsd::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string encoded(const link_frame& content) {
  return text_of(encode(content));
}

std::string complaint_about(const std::string& bytes) {
  return complaint(parse_link_frame(bytes_of(bytes)));
}

std::string with(std::string bytes, std::size_t index, int value) {
  bytes.at(index) = static_cast<char>(value);
  return bytes;
}

roster_frame some_roster() {
  return {7, 9, {{{.address = ip("10.0.0.1"), .device = 3, .rdma = true}}, {{11, true}}, {}}};
}

TEST(link_frames, have_the_documented_bytes) {
  EXPECT_EQ(encoded(open_frame{connection_tag{0x102}, {3, 4, true}}),
            "\x0a\0\x02\x01\x11\0\0\0\3\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\1"s);
  EXPECT_EQ(encoded(leave_frame{connection_tag{5}}), "\x0b\0\5\0\0\0\0\0"s);
  EXPECT_EQ(encoded(probe_frame{6}), "\x0c\0\0\0\x08\0\0\0\6\0\0\0\0\0\0\0"s);
  EXPECT_EQ(encoded(echo_frame{6}), "\x0d\0\0\0\x08\0\0\0\6\0\0\0\0\0\0\0"s);
  EXPECT_EQ(encoded(some_roster()), "\x0e\0\0\0\x32\0\0\0\7\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0"
                                    "\1\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\0\0\1\3\0\0\0\7\0"
                                    "\1\x0b\0\0\0\0\0\0\0\1\0"s);
  EXPECT_EQ(encoded(drop_frame{true, 2, drop_reason::silent}),
            "\x0f\0\0\0\x0a\0\0\0\1\2\0\0\0\0\0\0\0\2"s);
}

TEST(link_frames, are_read_back_once_they_are_whole) {
  for (const link_frame& each : std::initializer_list<link_frame>{
           open_frame{connection_tag{4095}, {1, 2, false}}, leave_frame{connection_tag{1}},
           probe_frame{1}, echo_frame{0}, some_roster(), drop_frame{false, 5}}) {
    const auto bytes = encoded(each);
    for (std::size_t size = 0; size < bytes.size(); ++size)
      EXPECT_FALSE(*parse_link_frame(bytes_of(bytes).first(size)));
    const auto parsed = parse_link_frame(bytes_of(bytes + "more"))->value();
    EXPECT_EQ(parsed.content, each);
    EXPECT_EQ(parsed.size, bytes.size());
  }
}

TEST(link_frames, give_a_restriction_as_its_reader_sees_the_path) {
  auto sent = some_roster();
  sent.content.restrictions = {{{{ip("10.0.0.1"), ip("10.0.0.2")}}, link_mode::disabled}};
  const auto read = std::get<roster_frame>(parse_link_frame(encode(sent))->value().content);
  EXPECT_EQ(read.content.restrictions.at(0).path.ends.local, ip("10.0.0.2"));
}

TEST(link_frames, that_are_wrong_say_how) {
  const auto open = encoded(open_frame{{}, {1}});
  EXPECT_THAT(complaint_about(with(open, 1, 1)), HasSubstr("impossible header"));
  EXPECT_THAT(complaint_about(with(open, 3, 16)), HasSubstr("impossible header"));
  EXPECT_THAT(complaint_about(with(open, 6, 1)), HasSubstr("impossible header"));
  EXPECT_THAT(complaint_about(with(open, 4, 16)), HasSubstr("length does not fit"));
  EXPECT_THAT(complaint_about(with(open, 8, 0)), HasSubstr("impossible value"));
  EXPECT_THAT(complaint_about(with(open, 24, 2)), HasSubstr("impossible value"));
  EXPECT_THAT(complaint_about(encoded(probe_frame{0})), HasSubstr("impossible value"));
  auto crowded = some_roster();
  crowded.content.rails.resize(max_rails + 1, crowded.content.rails[0]);
  EXPECT_THAT(complaint_about(encoded(crowded)),
              HasSubstr("roster frame with an impossible value"));
  auto nowhere = some_roster();
  nowhere.content.rails[0].address = ip("0.0.0.0");
  EXPECT_THAT(complaint_about(encoded(nowhere)), HasSubstr("impossible value"));
}

} // namespace
} // namespace rdsd::test
