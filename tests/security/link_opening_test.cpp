#include "transport/security/link_opening.hpp"

#include "tests/security/plain_openssl.hpp"
#include "tests/security/rings.hpp"
#include "transport/security/tls_session.hpp"

namespace rdsd::test {
namespace {

using testing::HasSubstr;

const hello dialers_hello{
    .incarnation = 1, .from = ip("10.0.0.1"), .to = ip("10.0.0.2"), .dial = 7};
const hello acceptors_hello{.incarnation = 2, .from = ip("10.0.0.2"), .to = ip("10.0.0.1")};

link_opening::terms needing(const std::vector<unsigned char>& keys,
                            transport_kind transport = transport_kind::tcp) {
  return {ring_of(keys), true, transport};
}

link_opening::terms preferring(const std::vector<unsigned char>& keys) {
  return {ring_of(keys)};
}

/// One end of a link, driven as a link actor does it.
struct opening_end {
  opening_end(link_opening::terms terms, const std::optional<hello>& greeting)
      : opening(std::move(terms), greeting), is_dialer(greeting.has_value()) {}

  /// Returns its answer.
  std::string hear(std::string_view bytes) {
    unread += bytes;
    const bool had_hello = opening.theirs().has_value();
    if (error.empty() && !had_hello) {
      const auto used = opening.take(bytes_of(unread));
      error = complaint(used);
      unread.erase(0, used ? *used : 0);
    }
    auto answer = text_of(opening.take_output());
    if (had_hello || !opening.theirs())
      return answer;
    cipher = opening.take_cipher();
    if (is_dialer)
      return answer;
    auto frame = *opening.answer(acceptors_hello);
    if (!cipher)
      return answer + text_of(frame);
    frame.resize(frame.size() + bytes_behind_hello);
    const iovec whole{frame.data(), frame.size()};
    EXPECT_TRUE(cipher->seal({&whole, 1}));
    return answer + text_of(cipher->output());
  }

  link_opening opening;
  bool is_dialer;
  std::unique_ptr<tls_session> cipher;
  std::string unread;
  std::string error;
  std::size_t bytes_behind_hello = 0;
};

struct meeting {
  /// Bytes travel one at a time, and the one at `damaged`, counted over both ways, is changed.
  meeting(link_opening::terms dials, link_opening::terms accepts, std::size_t damaged = SIZE_MAX)
      : dialer(std::move(dials), dialers_hello), acceptor(std::move(accepts), std::nullopt) {
    const auto carry = [&](const std::string& bytes, opening_end& to) {
      std::string answer;
      for (const char each : bytes)
        answer += to.hear(std::string(1, static_cast<char>(each ^ (carried++ == damaged))));
      return answer;
    };
    for (auto said = dialer.hear(""); !said.empty(); said = carry(carry(said, acceptor), dialer))
      dialers_words += said;
  }

  opening_end dialer;
  opening_end acceptor;
  std::string dialers_words;
  std::size_t carried = 0;
};

void expect_hellos(const meeting& met, std::optional<key_id> key) {
  EXPECT_EQ(met.dialer.error + met.acceptor.error, "");
  EXPECT_EQ(met.dialer.opening.theirs(), acceptors_hello);
  EXPECT_EQ(met.acceptor.opening.theirs(), dialers_hello);
  EXPECT_EQ(met.dialer.opening.key(), key);
  EXPECT_EQ(met.acceptor.opening.key(), key);
}

void expect_refusal(const meeting& met, const char* dialer_says, const char* acceptor_says) {
  EXPECT_THAT(met.dialer.error, HasSubstr(dialer_says));
  EXPECT_THAT(met.acceptor.error, HasSubstr(acceptor_says));
  EXPECT_FALSE(met.dialer.opening.theirs() || met.acceptor.opening.theirs());
}

key_id id_of(unsigned char key) {
  return ring_of({key})->ids().front();
}

TEST(link_opening, nodes_that_share_a_key_use_it_whether_or_not_they_need_one) {
  for (const auto& dials : {needing({1}), preferring({1})}) {
    for (const auto& accepts : {needing({1}), preferring({1})}) {
      const meeting met{dials, accepts};
      expect_hellos(met, id_of(1));
      EXPECT_TRUE(met.dialer.cipher && met.acceptor.cipher);
    }
  }
}

TEST(link_opening, the_acceptors_hello_may_begin_a_full_record) {
  opening_end dialer{needing({1}), dialers_hello};
  opening_end acceptor{needing({1}), std::nullopt};
  acceptor.bytes_behind_hello = 2 * tls_session::record_bytes;
  for (auto said = dialer.hear(""); !said.empty();)
    said = dialer.hear(acceptor.hear(said));
  EXPECT_EQ(dialer.error, "");
  EXPECT_EQ(dialer.opening.theirs(), acceptors_hello);
}

TEST(link_opening, the_key_is_the_dialers_first_that_the_acceptor_has) {
  expect_hellos({needing({1, 2, 3}), needing({4, 3, 2})}, id_of(2));
}

TEST(link_opening, a_node_that_only_prefers_a_key_does_without_for_one_that_has_none) {
  expect_hellos({preferring({1}), {}}, std::nullopt);
  expect_hellos({{}, preferring({1})}, std::nullopt);
  const meeting plain{{}, {}};
  expect_hellos(plain, std::nullopt);
  EXPECT_EQ(plain.dialers_words, text_of(encode(dialers_hello)));
}

TEST(link_opening, both_ends_learn_why_keys_stand_in_the_way) {
  expect_refusal({needing({1}), {}}, "the peer has no key", "this node has none");
  expect_refusal({{}, needing({1})}, "this node has none", "the peer has no key");
  expect_refusal({needing({1}), needing({2})}, "none of this node's", "none of this node's");
  expect_refusal({preferring({1}), preferring({2})}, "none of this node's", "none of this node's");
}

TEST(link_opening, a_dialer_that_needs_a_key_takes_no_plain_hello) {
  opening_end dialer{needing({1}), dialers_hello};
  dialer.hear(text_of(encode(acceptors_hello)));
  EXPECT_THAT(dialer.error, HasSubstr("the peer has no key"));
  EXPECT_FALSE(dialer.opening.theirs());
}

TEST(link_opening, rdma_goes_on_in_the_clear_right_behind_the_hello) {
  opening_end dialer{needing({1}, transport_kind::rdma), dialers_hello};
  opening_end acceptor{needing({1}, transport_kind::rdma), std::nullopt};
  const auto last = dialer.hear(acceptor.hear(dialer.hear(acceptor.hear(dialer.hear("")))));
  dialer.hear(acceptor.hear(last + "frames") + "more frames");
  EXPECT_EQ(dialer.opening.key(), id_of(1));
  EXPECT_EQ(acceptor.opening.key(), id_of(1));
  EXPECT_FALSE(dialer.cipher || acceptor.cipher);
  EXPECT_EQ(acceptor.unread, "frames");
  EXPECT_EQ(dialer.unread, "more frames");
}

TEST(link_opening, a_handshake_cannot_be_carried_to_the_other_transport) {
  const meeting met{needing({1}, transport_kind::rdma), needing({1})};
  EXPECT_NE(met.acceptor.error, "");
  EXPECT_FALSE(met.dialer.opening.theirs() || met.acceptor.opening.theirs());
}

TEST(link_opening, a_recording_of_the_dialer_opens_nothing) {
  const meeting met{needing({1}), needing({1})};
  opening_end acceptor{needing({1}), std::nullopt};
  acceptor.hear(met.dialers_words);
  EXPECT_THAT(acceptor.error, HasSubstr("did not prove"));
  EXPECT_FALSE(acceptor.opening.theirs());
}

TEST(link_opening, no_changed_byte_changes_a_hello_or_does_away_with_the_key) {
  const auto terms = needing({1});
  const auto length = meeting{terms, terms}.carried;
  std::size_t broken = 0;
  for (std::size_t place = 0; place < length; ++place) {
    SCOPED_TRACE(place);
    const meeting met{terms, terms, place};
    broken += met.dialer.opening.theirs() ? 0U : 1U;
    for (const auto* end : {&met.dialer, &met.acceptor}) {
      if (end->opening.theirs()) {
        ASSERT_EQ(end->opening.theirs(), end->is_dialer ? acceptors_hello : dialers_hello);
        ASSERT_EQ(end->opening.key(), terms.keys->ids().front());
      }
    }
  }
  EXPECT_GT(broken, length / 2);
}

/// Has said the first hello, as anybody can who has seen the key's id go by.
struct link_opening_with_stranger : testing::Test {
  link_opening_with_stranger() { acceptor.hear(text_of(encode(dialers_hello, {{id_of(1)}}))); }

  void talk_to(plain_openssl& client) {
    acceptor.hear(client.hear(acceptor.hear(client.hear("")), encode(dialers_hello)));
  }

  const std::string identity = "rdsd tcp " + to_string(id_of(1));
  opening_end acceptor{needing({1}), std::nullopt};
};

TEST_F(link_opening_with_stranger, any_tls_client_that_has_the_secret_gets_in) {
  plain_openssl client{identity, *ring_of({1})->secret(id_of(1))};
  talk_to(client);
  EXPECT_EQ(acceptor.error, "");
  EXPECT_EQ(acceptor.opening.theirs(), dialers_hello);
  EXPECT_EQ(SSL_version(client.ssl()), TLS1_3_VERSION);
  EXPECT_EQ(SSL_get_negotiated_group(client.ssl()), NID_X25519);
}

TEST_F(link_opening_with_stranger, the_right_name_with_a_wrong_secret_does_not) {
  plain_openssl client{identity, *ring_of({2})->secret(id_of(2))};
  talk_to(client);
  EXPECT_THAT(acceptor.error, HasSubstr("did not prove"));
  EXPECT_FALSE(acceptor.opening.theirs());
}

TEST_F(link_opening_with_stranger, nor_does_an_older_tls) {
  plain_openssl client{identity, *ring_of({1})->secret(id_of(1))};
  SSL_set_max_proto_version(client.ssl(), TLS1_2_VERSION);
  talk_to(client);
  EXPECT_THAT(acceptor.error, HasSubstr("did not prove"));
}

TEST_F(link_opening_with_stranger, one_that_offers_no_key_gets_no_second_try) {
  plain_openssl client{"", {}};
  SSL_set1_groups_list(client.ssl(), "P-256:X25519");
  acceptor.hear(client.hear(""));
  EXPECT_NE(acceptor.error, "");
}

TEST_F(link_opening_with_stranger, a_long_first_message_is_refused_by_its_header) {
  acceptor.hear({"\x16\x03\x01\x00\x10\x01\x01\xff\xff", 9});
  EXPECT_THAT(acceptor.error, HasSubstr("one short, whole message"));
}

TEST_F(link_opening_with_stranger, a_replayed_first_message_buys_only_a_few_bytes) {
  plain_openssl client{identity, *ring_of({1})->secret(id_of(1))};
  acceptor.hear(client.hear(""));
  acceptor.hear({"\x17\x03\x03\x40\x00", 5});
  acceptor.hear(std::string(link_opening::max_input_bytes / 2, 'x'));
  EXPECT_EQ(acceptor.error, "");
  acceptor.hear(std::string(link_opening::max_input_bytes / 2, 'x'));
  EXPECT_EQ(acceptor.error, "the handshake is too long");
}

TEST(link_opening, a_certificate_does_not_stand_in_for_the_key) {
  opening_end dialer{needing({1}), dialers_hello};
  dialer.hear("");
  plain_openssl server;
  const auto flight =
      server.hear(dialer.hear(text_of(encode(key_choice{key_verdict::chosen, id_of(1)}))));
  ASSERT_GT(flight.size(), 300U) << "the server did not get as far as its certificate";
  dialer.hear(server.hear(dialer.hear(flight), encode(acceptors_hello)));
  EXPECT_THAT(dialer.error, HasSubstr("did not prove"));
  EXPECT_FALSE(dialer.opening.theirs());
}

} // namespace
} // namespace rdsd::test
