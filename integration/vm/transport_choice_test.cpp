#include "api/control/admin.hpp"
#include "integration/harness/client.hpp"
#include "integration/harness/key_file.hpp"
#include "integration/harness/verdict.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include <deque>

// How real daemons choose between RDMA and TCP, and what they say about it.
namespace rdsd::harness {
namespace {

using rdma::test::device_counter;
using rdma::test::plain_address;
using rdma::test::rdma_address;
using testing::AllOf;
using testing::HasSubstr;

node_options at(const ip_address& address, std::string transport,
                std::vector<std::string> flags = {}) {
  return {.addresses = {address}, .transport = std::move(transport), .flags = std::move(flags)};
}

void exchange(const client& one, const client& other, std::size_t size = 100'000) {
  const std::string payload(size, 'x');
  one.send(other.name(), payload);
  EXPECT_TRUE(other.receive().payload == payload);
  other.send(one.name(), "thanks");
  EXPECT_EQ(one.receive().payload, "thanks");
}

/// Has `dialer` send first. Returns its best link, once that is RDMA or says `reason` why not.
nlohmann::json link_after_traffic(const node& dialer, const node& listener,
                                  const std::string& reason) {
  exchange(client{dialer}, client{listener});
  nlohmann::json best;
  wait_for("a link over RDMA, or the reason: " + reason, [&] {
    best = dialer.status().at("links").at(0);
    return best.at("state") == "active" &&
           (best.at("transport") == "rdma" ||
            best.at("fallback_reason").get<std::string>().find(reason) != std::string::npos);
  });
  return best;
}

void expect_fallback(const node& dialer, const node& listener, const std::string& reason) {
  EXPECT_EQ(link_after_traffic(dialer, listener, reason).at("transport"), "tcp");
}

/// Runs a daemon that must refuse to start, and returns what it said.
std::string refusal_to_start(const ip_address& address, const child_options& options = {}) {
  const scratch_folder folder;
  const auto ended = run({program_path("rdsd"), "--transport", "rdma", "--address",
                          to_string(address), "--socket", folder.path() / "rdsd.sock"},
                         options);
  EXPECT_EQ(ended.status, 1);
  return ended.errors;
}

child_options with_locked_memory(rlim_t soft, rlim_t hard) {
  return {.prepare = [limit = rlimit{soft, hard}] {
    checked(setrlimit(RLIMIT_MEMLOCK, &limit), "cannot limit locked memory");
  }};
}

/// The `rdma` part of the status of a daemon that starts with `options`.
nlohmann::json rdma_status_under(const child_options& options) {
  const node stand_in{{.started = false}};
  child_process daemon{{program_path("rdsd"), "--address", to_string(rdma_address(0)), "--socket",
                        stand_in.socket_path()},
                       options};
  wait_for("rdsd to answer", [&] {
    const daemon_choice choice{stand_in.socket_path()};
    return bool{control::check_daemon()};
  });
  return stand_in.status().at("node").at("rdma");
}

TEST(without_a_device, auto_uses_tcp_and_says_why) {
  const node a{at(fresh_loopback_address(), "auto")};
  const node b{at(fresh_loopback_address(), "auto")};
  expect_fallback(a, b, "this machine has no RDMA device");
  const auto rdma = a.status().at("node").at("rdma");
  EXPECT_EQ(rdma.at("available"), false);
  EXPECT_EQ(rdma.at("reason"), "this machine has no RDMA device");
}

TEST(without_a_device, rdma_refuses_to_start) {
  EXPECT_THAT(refusal_to_start(fresh_loopback_address()),
              HasSubstr("this machine has no RDMA device"));
}

TEST(transport_auto, picks_rdma) {
  const auto receives = device_counter("rdma_recvs");
  const node a{at(rdma_address(0), "auto")};
  const node b{at(rdma_address(1), "auto")};
  EXPECT_EQ(link_after_traffic(a, b, "refused").at("transport"), "rdma");
  exchange(client{a}, client{b});
  EXPECT_EQ(a.status().at("node").at("rdma").at("available"), true);
  EXPECT_GE(device_counter("rdma_recvs") - receives, 100'000U / (16 << 10));
}

TEST(transport_auto, with_a_key_authenticates_rdma_and_encrypts_tcp) {
  const key_file keys;
  const node a{at(rdma_address(0), "auto", keys.flags())};
  const node b{at(rdma_address(1), "auto", keys.flags())};
  EXPECT_EQ(link_after_traffic(a, b, "refused").at("transport"), "rdma");
  a.await_column("links", "security", {"authenticated", "encrypted"});
  const auto receives = device_counter("rdma_recvs");
  exchange(client{a}, client{b});
  EXPECT_GE(device_counter("rdma_recvs") - receives, 100'000U / (16 << 10));
}

TEST(transport_auto, keeps_off_rdma_where_encryption_is_required) {
  const key_file keys;
  const node a{at(rdma_address(0), "auto", keys.flags({"--require-encryption"}))};
  const node b{at(rdma_address(1), "auto", keys.flags())};
  expect_fallback(b, a, "the peer does not accept RDMA links");
  expect_fallback(a, b, "--require-encryption");
  // The device would also count the connection manager's requests and refusals.
  EXPECT_EQ(a.counter("rdma_sends") + b.counter("rdma_sends"), 0U);
}

TEST(transport_rdma, keeps_out_a_node_without_the_key_or_off_the_list_and_says_why) {
  const key_file keys{{1}};
  const key_file others{{2}};
  const node member{
      at(rdma_address(0), "rdma", keys.flags({"--allow-peer", to_string(rdma_address(1))}))};
  for (const auto& [options, cause] :
       {std::pair{at(rdma_address(1), "rdma"), "the peer requires a key"},
        std::pair{at(rdma_address(1), "rdma", others.flags()), "none of this node's keys"},
        std::pair{at(rdma_address(2), "rdma", keys.flags()), "is not listed with --allow-peer"}}) {
    const node stranger{options};
    const client outside{stranger};
    outside.send(member.at(0), "");
    wait_for(cause,
             [&, wanted = cause] { return stranger.log().find(wanted) != std::string::npos; });
  }
  EXPECT_EQ(member.counter("links_established"), 0U);
}

TEST(transport_auto, falls_back_for_a_peer_that_has_only_tcp) {
  const node a{at(rdma_address(0), "auto")};
  const node b{at(rdma_address(1), "tcp")};
  expect_fallback(a, b, "the peer does not accept RDMA links");
}

TEST(transport_auto, falls_back_for_an_address_with_no_device) {
  const node with{at(rdma_address(0), "auto")};
  const node without{at(plain_address(0), "auto")};
  expect_fallback(without, with, "no RDMA device has the address " + to_string(without.address()));
}

TEST(transport_auto, an_address_with_no_device_is_served_over_another_rail_that_has_one) {
  const node with{at(rdma_address(0), "auto")};
  const node mixed{{.addresses = {plain_address(1), rdma_address(1)}, .transport = "auto"}};
  const client one{mixed};
  const client other{with};
  wait_for("traffic over RDMA", [&] {
    exchange(one, other, 1000);
    const auto best = mixed.status().at("links").at(0);
    return best.at("state") == "active" && best.at("transport") == "rdma";
  });
  EXPECT_THAT(mixed.status().at("links").dump(),
              HasSubstr("no RDMA device has the address " + to_string(mixed.address())));
}

TEST(transport_auto, falls_back_at_the_memory_cap_and_returns_to_rdma_when_there_is_room) {
  auto options = at(rdma_address(0), "auto");
  options.flags = {"--rdma-memory", "1"};
  const node small{options};
  std::deque<node> peers;
  nlohmann::json link;
  do {
    link = link_after_traffic(peers.emplace_back(at(rdma_address(peers.size() + 1), "auto")), small,
                              "refused");
  } while (link.at("transport") == "rdma");
  EXPECT_GT(peers.size(), 2U);
  EXPECT_THAT(link.at("fallback_reason").get<std::string>(),
              AllOf(HasSubstr("the peer refused RDMA"), HasSubstr("--rdma-memory")));
  const auto warning = small.status().at("first_errors").at("pool_low");
  EXPECT_THAT(warning.at("text").get<std::string>(), HasSubstr("KiB are in use"));
  EXPECT_GT(warning.at("total"), 1) << "it came before the refusal";

  const client one{peers.back()};
  const client other{small};
  peers.front().stop();
  wait_for("a link over RDMA", [&] {
    exchange(one, other, 1000);
    return peers.back().link_transports().at(0) == "rdma";
  });
  exchange(one, other);
}

TEST(transport_rdma, links_have_rings_of_their_own_on_request) {
  auto options = at(rdma_address(0), "rdma");
  options.flags = {"--rdma-receive-queue", "per-link"};
  const node rings{options};
  const node shared{at(rdma_address(1), "rdma")};
  exchange(client{rings}, client{shared});
  rings.reset_links();
  rings.await_counter("rdma_receive_buffers_removed", 1);
  exchange(client{rings}, client{shared});
  EXPECT_EQ(shared.counter("rdma_receive_buffers_removed"), 0U);
}

TEST(transport_auto, listens_on_every_address_when_given_none) {
  const node everywhere{{.addresses = {}, .transport = "auto"}};
  EXPECT_EQ(everywhere.status().at("node").at("rdma").at("available"), true);
  EXPECT_THAT(refusal_to_start(rdma_address(1)), HasSubstr("in use"));
}

TEST(transport_rdma, refuses_to_start_on_an_address_with_no_device) {
  for (const auto& address : {plain_address(0), fresh_loopback_address()})
    EXPECT_THAT(refusal_to_start(address),
                HasSubstr("no RDMA device has the address " + to_string(address)));
}

TEST(transport_rdma, never_falls_back_and_says_why_it_waits) {
  const node a{at(rdma_address(0), "rdma")};
  const node b{at(rdma_address(1), "tcp")};
  const client sender{a};
  const client receiver{b};
  sender.send(receiver.name(), "only over RDMA");
  wait_for("the reason in status", [&] {
    return a.status().at("peers").dump().find("does not listen for RDMA") != std::string::npos;
  });
  EXPECT_THAT(b.link_transports(), testing::IsEmpty());
  EXPECT_FALSE(receiver.try_receive());
}

TEST(locked_memory, too_low_a_limit_gives_the_limit_the_need_and_the_fix) {
  const auto too_low = with_locked_memory(64 << 10, 64 << 10);
  const auto explained =
      AllOf(HasSubstr("limit is 64 KiB"), HasSubstr("needs 1024 KiB"), HasSubstr("ulimit -l"));
  EXPECT_THAT(refusal_to_start(rdma_address(0), too_low), explained);
  const auto under_auto = rdma_status_under(too_low);
  EXPECT_EQ(under_auto.at("available"), false);
  EXPECT_THAT(under_auto.at("reason").get<std::string>(), explained);
}

TEST(locked_memory, the_need_that_is_named_is_enough_even_as_the_hard_limit_only) {
  EXPECT_EQ(rdma_status_under(with_locked_memory(64 << 10, 1 << 20)).at("available"), true);
}

} // namespace
} // namespace rdsd::harness
