#include "api/control/name_search.hpp"
#include "tests/names/support.hpp"
#include "transport/rdma/sidr_reply.hpp"

namespace rdsd::name_test {
namespace {

std::string as_text(byte_view bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

name_answer fullest_answer() {
  return {.status = name_status::found,
          .where = place("10.1.2.3:4660"),
          .socket = socket_id{0x0807060504030201},
          .member = {0x0105, true},
          .traffic_class = 9,
          .class_name = std::string(max_answered_class_bytes, 'c'),
          .metadata = std::string(max_metadata_bytes, 'm')};
}

TEST(name_format, a_name_has_one_letter_case_and_few_characters) {
  EXPECT_EQ(*canonical_name("Orders.EU-1_b"), "orders.eu-1_b");
  using namespace std::string_view_literals;
  for (const auto bad :
       {""sv, "a b"sv, "a@b"sv, "a:1"sv, "-a"sv, ".a"sv, "a\n"sv, "a\0b"sv, "caf\xc3\xa9"sv})
    EXPECT_EQ(code_of(canonical_name(bad)), EINVAL) << bad;
}

TEST(name_format, sizes_at_their_limits_pass_and_one_byte_more_is_refused) {
  const std::string longest(max_name_bytes, 'n');
  const name_registration fullest{longest, false, true, std::string(max_metadata_bytes, '\0')};
  EXPECT_EQ(*parse_registration(encode_registration(*check_registration(fullest))), fullest);
  EXPECT_EQ(code_of(check_registration({longest + 'n'})), ENAMETOOLONG);
  EXPECT_EQ(code_of(check_registration({.name = "a", .metadata = fullest.metadata + 'm'})),
            EMSGSIZE);
  const name_registration redirect{.name = longest,
                                   .redirect = name_redirect{host("10.0.0.1"), longest}};
  EXPECT_EQ(*parse_registration(encode_registration(*check_registration(redirect))), redirect);
  EXPECT_EQ(
      code_of(check_registration({.name = "a", .redirect = name_redirect{{}, longest + 'n'}})),
      ENAMETOOLONG);
  EXPECT_LE(encode_query({longest}).size(), sidr_request_bytes);
}

TEST(name_format, the_daemon_refuses_a_registration_that_the_library_would_have) {
  auto bytes = encode_registration({"orders"});
  bytes.at(3) = std::byte{max_metadata_bytes + 1};
  EXPECT_EQ(code_of(parse_registration(bytes)), EMSGSIZE);
  bytes = encode_registration({"orders"});
  EXPECT_EQ(code_of(parse_registration(std::span{bytes}.first(25))), EINVAL);
  bytes.at(0) = std::byte{8};
  EXPECT_EQ(code_of(parse_registration(bytes)), EINVAL);
}

TEST(name_format, a_redirect_leads_elsewhere_and_says_nothing_more) {
  const name_redirect away{host("10.0.0.1"), "a"};
  EXPECT_EQ(code_of(check_registration({.name = "a", .redirect = away})), 0);
  EXPECT_EQ(code_of(check_registration({.name = "a", .redirect = name_redirect{{}, "A"}})), EINVAL);
  EXPECT_EQ(
      code_of(check_registration({.name = "a", .redirect = name_redirect{host("224.0.0.1"), "b"}})),
      EINVAL);
  EXPECT_EQ(code_of(check_registration({.name = "a", .metadata = "m", .redirect = away})), EINVAL);
  EXPECT_EQ(code_of(check_registration({.name = "a", .is_ready = false, .redirect = away})),
            EINVAL);
}

TEST(name_format, a_query_has_its_fields_where_the_manual_says) {
  using namespace std::string_literals;
  auto bytes = encode_query({"orders", true});
  EXPECT_EQ(as_text(bytes), "RDSN\1\1\6\0orders"s);
  bytes.resize(sidr_request_bytes);
  EXPECT_EQ(*parse_query(bytes), (name_query{"orders", true}));
  EXPECT_EQ(code_of(parse_query(std::span{bytes}.first(13))), EPROTO);
  bytes.at(6) = std::byte{max_name_bytes + 1};
  EXPECT_EQ(code_of(parse_query(bytes)), EPROTO);
  bytes.at(4) = std::byte{2};
  EXPECT_EQ(code_of(parse_query(bytes)), EPROTONOSUPPORT);
}

TEST(name_format, an_answer_has_its_fields_where_the_manual_says) {
  using namespace std::string_literals;
  const auto answer = fullest_answer();
  const auto bytes = encode_name_answer(answer);
  EXPECT_EQ(as_text(bytes), "RDSN\1\0\0\x09"
                            "\0\0\0\0\0\0\0\0\0\0\xff\xff\x0a\1\2\3"
                            "\x34\x12\x05\x81\x20\x40\0\0"
                            "\1\2\3\4\5\6\7\x08"s +
                                answer.class_name + answer.metadata);
  EXPECT_EQ(*parse_name_answer(bytes, host("10.1.2.4")), answer);
}

TEST(name_format, an_answer_that_is_cut_off_or_out_of_range_is_a_fault) {
  const auto asked = host("10.1.2.4");
  const auto good = encode_name_answer(fullest_answer());
  for (std::size_t size = 0; size < good.size(); ++size)
    EXPECT_EQ(code_of(parse_name_answer(std::span{good}.first(size), asked)), EPROTO) << size;
  for (const auto& [offset, value] : {std::pair{0U, 0}, {5, 6}, {28, 33}, {29, 65}, {40, 0x1b}}) {
    auto bad = good;
    bad.at(offset) = static_cast<std::byte>(value);
    EXPECT_EQ(code_of(parse_name_answer(bad, asked)), EPROTO) << offset;
  }
}

TEST(name_format, another_host_cannot_point_to_our_loopback_or_to_a_node_port) {
  const auto asked = host("10.1.2.4");
  for (const auto* where : {"127.0.0.1:4000", "0.0.0.0:4000", "[fe80::1]:4000", "10.1.2.3:1"})
    EXPECT_EQ(
        code_of(parse_name_answer(
            encode_name_answer({.status = name_status::found, .where = place(where)}), asked)),
        EPROTO)
        << where;
  const auto redirect = encode_name_answer(
      {.status = name_status::redirected, .redirect = {host("127.0.0.1"), "orders"}});
  EXPECT_EQ(code_of(parse_name_answer(redirect, asked)), EPROTO);
  EXPECT_EQ(parse_name_answer(redirect, host("127.0.0.2"))->redirect.name, "orders");
}

TEST(name_format, another_version_is_told_from_no_name_service) {
  const auto asked = host("10.1.2.4");
  auto bytes = encode_name_answer(fullest_answer());
  const auto read = [&](std::uint8_t version, answer_status status) {
    return control::name_answer_in({service_kind::names, version, status}, bytes, asked);
  };
  EXPECT_EQ(read(1, answer_status::answered)->status, name_status::found);
  EXPECT_EQ(read(2, answer_status::wrong_version)->status, name_status::wrong_version);
  EXPECT_EQ(code_of(read(1, answer_status::unknown_service)), EOPNOTSUPP);
  bytes.at(4) = std::byte{2};
  EXPECT_EQ(read(1, answer_status::answered)->status, name_status::wrong_version);
}

TEST(name_format, a_sidr_reply_without_an_answer_speaks_by_its_status) {
  const std::vector<std::byte> nothing(name_answer_bytes);
  EXPECT_EQ(code_of(rdma::answer_in_sidr_reply(1, nothing)), EOPNOTSUPP);
  EXPECT_EQ(*rdma::answer_in_sidr_reply(2, nothing), encode_name_answer({name_status::refused}));
  EXPECT_EQ(code_of(rdma::answer_in_sidr_reply(0, nothing)), EPROTO);
  const auto unknown = encode_name_answer({name_status::unknown});
  EXPECT_EQ(*rdma::answer_in_sidr_reply(2, unknown), unknown);
}

} // namespace
} // namespace rdsd::name_test
