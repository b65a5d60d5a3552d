// What classes add to the wire, and which link a marked connection takes.
#include "tests/support.hpp"
#include "transport/protocol/links/path_plan.hpp"
#include "transport/protocol/links/spreading.hpp"
#include "transport/protocol/wire/frame_reader.hpp"
#include "transport/protocol/wire/frame_writer.hpp"
#include "transport/protocol/wire/hello.hpp"

namespace rdsd::test {
namespace {

/// The datagram that fragments of these sizes give, or the reader's complaint.
std::string through_fragments(const std::string& payload, const std::vector<std::uint32_t>& sizes) {
  frame_writer out{{}, max_packet_bytes};
  std::uint32_t offset = 0;
  for (const auto size : sizes) {
    out.shorten_fragments(size);
    offset = out.write_fragment(1, {}, bytes_of(payload), offset, nullptr, false);
  }
  auto whole = std::move(out).finish_data();
  whole.return_borrowed();
  frame_reader reader;
  std::vector<tagged_frame> frames;
  if (const auto read = reader.read({}, whole.parts.front(), frames); !read)
    return read.error().text;
  return text_of(std::get<segment>(frames.at(0).content).records.subspan(length_prefix_bytes));
}

TEST(short_fragments, may_differ_within_a_datagram_but_only_in_whole_steps) {
  const auto payload = pattern(200'000);
  EXPECT_TRUE(through_fragments(payload, {4096, fragment_bytes, 32768, 32768}) == payload);
  EXPECT_EQ(through_fragments(payload, {4097}), "fragment of the wrong size");
  EXPECT_EQ(through_fragments(payload, {4096, 0}), "fragment of the wrong size");
}

TEST(marks_on_the_wire, follow_a_hello_and_a_roster_only_if_there_are_any) {
  hello greeting{.features = feature_classes, .incarnation = 1, .from = ip("::1"), .to = ip("::2")};
  const auto plain_bytes = encode(greeting).size();
  greeting.dscp = 46;
  EXPECT_EQ(encode(greeting).size(), plain_bytes + 7);
  EXPECT_EQ(parse_hello(encode(greeting, {{key_id{5}}}))->value().greeting, greeting);
  greeting.dscp = 64;
  EXPECT_THAT(complaint(parse_hello(encode(greeting))), testing::HasSubstr("DSCP"));

  roster_frame told{1, 2, {.marks = {{8, 46}}}};
  EXPECT_THAT(text_of(encode(told)), testing::EndsWith("\x01\x08\x2e"));
  EXPECT_EQ(parse_link_frame(encode(told))->value().content, link_frame{told});
  told.content.marks = {{8, 64}};
  EXPECT_THAT(complaint(parse_link_frame(encode(told))), testing::HasSubstr("impossible value"));
}

TEST(marks_of_two_nodes, are_what_either_gives_or_else_the_lower) {
  path_plan plan{{transport_kind::tcp}, {}};
  plan.set_marks({{1, 46}, {2, 26}});
  plan.set_theirs({.marks = {{2, 10}, {3, 8}}});
  EXPECT_THAT((std::array{plan.mark_of(0), plan.mark_of(1), plan.mark_of(2), plan.mark_of(3)}),
              testing::ElementsAre(0, 46, 10, 8));
  EXPECT_FALSE(plan.has_mark(26));
  plan.meet(false, false);
  EXPECT_TRUE(plan.has_mark(26));
}

TEST(a_marked_connection, takes_the_marked_link_beside_the_one_it_would_have) {
  const address_pair ends{ip("10.0.0.1"), ip("10.0.0.2")};
  const link_path first{ends};
  const link_path second{{ip("10.0.1.1"), ip("10.0.1.2")}};
  std::vector<spreading::candidate> links{
      {link_id{1}, first}, {link_id{2}, second}, {link_id{3}, first.marked(46)}};
  EXPECT_EQ(spreading{links}.place(ends), link_id{1});
  EXPECT_EQ(spreading{links}.place(ends, 8), link_id{1});
  EXPECT_EQ(spreading{links}.place(ends, 46), link_id{3});

  links[2].standing = link_standing::damped;
  EXPECT_EQ(spreading{links}.place(ends, 46), link_id{1});
  links[2].connections = 1;
  EXPECT_EQ(spreading{links}.place(ends), link_id{2}) << "the first path is busy";
  EXPECT_EQ(spreading{links}.improve(ends, link_id{3}, 46), link_id{3});
  EXPECT_EQ(spreading{links}.improve(ends, link_id{3}), link_id{1});
  links[0].standing = link_standing::drained;
  EXPECT_EQ(spreading{links}.improve(ends, link_id{3}, 46), link_id{2});
}

} // namespace
} // namespace rdsd::test
