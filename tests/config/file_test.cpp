#include "tests/config/support.hpp"

namespace rdsd::config {
namespace {

using namespace std::string_literals;

TEST(config_file, means_the_same_however_it_was_typed_or_saved) {
  const auto long_comment = "# " + std::string(500, 'x') + " threads = 9\n";
  for (const std::string& text : {
           "transport = tcp\nlisten-port = 7\n"s,
           "transport=tcp\nlisten-port=7"s,
           "\xEF\xBB\xBFtransport = tcp\r\n\r\nlisten-port = 7\r\n"s,
           "transport = tcp\rlisten-port = 7\r"s,
           "TRANSPORT = TCP\nListen_Port: 7\n"s,
           "  transport\t=\ttcp  \n\t  listen-port\xC2\xA0=\xC2\xA0"
           "7\n"s,
           "; one\n  # tw\xF6\ntransport = tcp # three\nlisten-port = 7\t; four\n"s,
           "transport = \"tcp\" # quoted\nlisten-port = '7'\n"s,
           long_comment + "transport = tcp\nlisten-port = 7",
           "listen-port = 7\ntransport = tcp " + long_comment,
           std::string(300, ' ') + "transport =" + std::string(300, ' ') + "tcp\nlisten-port = 7",
       })
    EXPECT_EQ(outcome_of(text), "transport = tcp\nlisten-port = 7\n") << text;
}

TEST(config_file, without_settings_gives_the_defaults) {
  EXPECT_EQ(outcome_of(""), "");
  EXPECT_EQ(outcome_of("\n# threads = 2\n"), "");
}

TEST(config_file, takes_a_list_on_several_lines_or_with_commas) {
  EXPECT_EQ(outcome_of("allow-peer = 10.0.0.0/8, fd00::/16\nthreads = 1\nallow-peer = ::1/128\n"),
            "allow-peer = 10.0.0.0/8\nallow-peer = fd00::/16\nallow-peer = ::1\n");
}

TEST(config_file, takes_the_usual_words_for_a_switch) {
  for (const std::string word : {"true", "Yes", "ON", "1"})
    EXPECT_EQ(outcome_of("busy-poll = " + word), "busy-poll = true\n");
  for (const std::string word : {"False", "no", "off", "0"})
    EXPECT_EQ(outcome_of("busy-poll = " + word), "");
}

TEST(config_file, takes_a_relative_path_from_its_own_folder) {
  EXPECT_EQ(outcome_of("socket = run/a#1;2.sock\nkey-file = /keys/a b"),
            "socket = /etc/run/a#1;2.sock\nkey-file = /keys/a b\n");
}

TEST(config_file, carries_any_path_through_printing) {
  for (const std::string& path : {"/a #b"s, "/a ;b"s, "/a "s, "/a\xC2\xA0"s, "/a\nb\x1b\\\"'"s,
                                  "/j\xC3\xBCrgen"s, "/a\\n"s, "/" + std::string(4000, 'p')}) {
    const auto again = settings_of(print_file({.key_file = path}));
    ASSERT_TRUE(again) << again.error().text;
    EXPECT_EQ(again->key_file, path);
  }
}

TEST(config_file, names_the_line_and_the_cause_of_an_error) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"treads = 2", "there is no setting 'treads'; did you mean 'threads'?"},
      {"--allow-peers = ::1", "there is no setting '--allow-peers'; did you mean 'allow-peer'?"},
      {"colour = red", "there is no setting 'colour'"},
      {"config = other.conf", "there is no setting 'config'"},
      {"threads = 65", "threads: '65' is not a number from 1 to 64"},
      {"threads = 2 3", "threads: '2 3' is not a number from 1 to 64"},
      {"threads = # none", "threads: it has no value; for the default, leave the line out"},
      {"allow-peer = ::1,", "allow-peer: '' is not an IPv4 or IPv6 address"},
      {"on-demand = maybe", "on-demand: 'maybe' is not one of true, false, yes, no, on, off, 1, 0"},
      {"Transport = rdma", "transport: it is set on line 1 already"},
      {"key-optional = yes", "key-optional: it needs --key-file"},
      {"peer-timeout = 399", "peer-timeout: it must be at least twice the probe timeout"},
      {"busy-poll", "the line is not of the form NAME = VALUE"},
      {"   continued", "the line is not of the form NAME = VALUE"},
      {"= 2", "the line is not of the form NAME = VALUE"},
      {"socket = \"a", "the quote is not closed"},
      {"socket = 'a' b", "only a comment may follow the closing quote"},
      {R"(socket = "a\b")", R"(between double quotes, a backslash must begin \\, \" or \xNN)"},
      {R"(socket = "a\x00")", "socket: a path cannot hold a NUL character"},
      {"socket = " + std::string(4097, 'p'), "the value is longer than 4096 bytes"},
      {"[partition red] # empty", "there is no section [partition red]; settings need no heading"},
      {"[rdsd", "a heading must be alone on its line, as [NAME] with at most 49 bytes"},
      {"[a] threads = 2", "a heading must be alone on its line, as [NAME] with at most 49 bytes"}};
  for (const auto& [line, cause] : cases)
    EXPECT_EQ(outcome_of("transport = tcp\r\n# two\r\n\r\n" + line + "\r\nidle-exit = 9\r\n"),
              "/etc/rdsd.conf:4: " + cause);
}

TEST(config_file, in_another_encoding_is_refused_by_name) {
  EXPECT_EQ(outcome_of("\xFF\xFEt\0"s), "/etc/rdsd.conf: it is UTF-16; save it as UTF-8 text");
  EXPECT_THAT(outcome_of("\xFE\xFF\0t"s), HasSubstr("it is UTF-16"));
  EXPECT_THAT(outcome_of("\xFF\xFE\0\0t\0\0\0"s), HasSubstr("it is UTF-32"));
  EXPECT_THAT(outcome_of("t\0h\0"s), HasSubstr("it is binary or UTF-16"));
}

TEST(config_file, is_quoted_only_as_plain_text) {
  EXPECT_THAT(outcome_of("threads = {}%n\x1b[2J\xC2\x9B"), HasSubstr(R"('{}%n\x1b[2J\xc2\x9b')"));
  EXPECT_THAT(outcome_of("key\xE2\x80\x93"
                         "file = k"),
              HasSubstr(R"('key\xe2\x80\x93file'; did you mean 'key-file'?)"));
}

TEST(config_file, never_has_a_key_repeated_in_an_error) {
  const std::string key(64, 'a');
  for (const auto& text : {key, key + " # since: May", "key = " + key, "key-file = " + key})
    EXPECT_THAT(outcome_of(text),
                testing::AllOf(HasSubstr("rdsd.conf:1: "), testing::Not(HasSubstr("aaaa"))));
}

} // namespace
} // namespace rdsd::config
