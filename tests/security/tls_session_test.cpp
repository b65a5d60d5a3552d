#include "transport/security/tls_session.hpp"

#include "tests/security/rings.hpp"
#include "tests/seed.hpp"
#include "tests/support.hpp"

namespace rdsd::test {
namespace {

std::string drain(tls_session& from) {
  auto bytes = text_of(from.output());
  from.consume(bytes.size());
  return bytes;
}

std::string sealed_by(tls_session& from, std::string text) {
  const iovec whole{text.data(), text.size()};
  EXPECT_EQ(*from.seal({&whole, 1}), text.size());
  return drain(from);
}

result<std::string> opened_by(tls_session& to, std::string_view sealed) {
  std::vector<std::byte> plain(sealed.size());
  auto input = bytes_of(sealed);
  const auto size = to.open(input, plain);
  if (!size)
    return size.error();
  return text_of(std::span{plain}.first(*size));
}

struct session_pair {
  explicit session_pair(std::uint32_t records_per_key = 1000) {
    const auto ring = ring_of({1});
    dialer = std::move(
        *tls_session::start({ring, ring->ids()[0], transport_kind::tcp, true, records_per_key}));
    acceptor = std::move(*tls_session::start({ring, ring->ids()[0]}));
    EXPECT_TRUE(succeeds(opened_by(*acceptor, drain(*dialer))));
    EXPECT_TRUE(succeeds(opened_by(*dialer, drain(*acceptor))));
    EXPECT_FALSE(acceptor->is_established());
    EXPECT_TRUE(succeeds(opened_by(*acceptor, drain(*dialer))));
    EXPECT_TRUE(dialer->is_established() && acceptor->is_established());
  }

  std::unique_ptr<tls_session> dialer;
  std::unique_ptr<tls_session> acceptor;
};

TEST(tls_session, passes_bytes_whole_however_they_are_cut) {
  for_each_seed(10, [](std::uint64_t seed) {
    dice luck{seed};
    const session_pair ends{3};
    auto text = pattern(400'000, seed);
    std::string wire;
    for (std::size_t done = 0; done < text.size();) {
      std::vector<iovec> parts;
      for (auto next = done; next < text.size() && !luck.one_in(30); next += parts.back().iov_len)
        parts.push_back({&text[next], std::min(luck.magnitude(17) - 1, text.size() - next)});
      done += *ends.dialer->seal(parts);
      wire += drain(*ends.dialer);
    }
    EXPECT_EQ(wire.find(text.substr(100, 16)), std::string::npos);
    std::string arrived;
    for (auto rest = bytes_of(wire); arrived.size() < text.size();) {
      auto piece = rest.first(std::min(luck.magnitude(16), rest.size()));
      const auto offered = piece.size();
      std::vector<std::byte> plain(luck.magnitude(16));
      const auto size = ends.acceptor->open(piece, plain);
      ASSERT_TRUE(succeeds(size));
      ASSERT_TRUE(piece.empty() || *size == plain.size());
      ASSERT_TRUE(offered != 0 || *size != 0);
      rest = rest.subspan(offered - piece.size());
      arrived += text_of(std::span{plain}.first(*size));
    }
    EXPECT_TRUE(arrived == text);
  });
}

TEST(tls_session, takes_a_new_key_when_one_is_spent) {
  const session_pair ends{2};
  std::vector<std::size_t> sizes;
  for (int i = 0; i < 5; ++i) {
    const auto sealed = sealed_by(*ends.dialer, "x");
    sizes.push_back(sealed.size());
    EXPECT_EQ(*opened_by(*ends.acceptor, sealed), "x");
  }
  constexpr std::size_t record = 5 + 1 + 1 + 16;
  constexpr std::size_t key_update = 5 + 5 + 1 + 16;
  EXPECT_THAT(sizes, testing::ElementsAre(record, record, key_update + record, record,
                                          key_update + record));
}

TEST(tls_session, refuses_a_record_that_is_changed_repeated_left_out_or_sent_back) {
  using trick = std::function<std::string(const session_pair&)>;
  const std::vector<trick> tricks{
      [](const session_pair& ends) {
        auto sealed = sealed_by(*ends.dialer, "pay 1");
        sealed[9] ^= 8;
        return sealed;
      },
      [](const session_pair& ends) {
        const auto sealed = sealed_by(*ends.dialer, "pay 1");
        return sealed + sealed;
      },
      [](const session_pair& ends) {
        sealed_by(*ends.dialer, "pay 1");
        return sealed_by(*ends.dialer, "pay 2");
      },
      [](const session_pair& ends) { return sealed_by(*ends.acceptor, "pay 1"); }};
  for (const auto& each : tricks) {
    const session_pair ends;
    const auto opened = opened_by(*ends.acceptor, each(ends));
    ASSERT_FALSE(opened);
    EXPECT_EQ(opened.error().code, EBADMSG);
  }
}

} // namespace
} // namespace rdsd::test
