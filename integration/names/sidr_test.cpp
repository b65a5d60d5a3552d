// Lookups as SIDR, on Soft-RoCE. The other end is a daemon, or plain librdmacm as a user's own
// program would have it.
#include "integration/config/configured.hpp"
#include "integration/names/support.hpp"
#include "tests/rdma/soft_roce.hpp"

#include <poll.h>
#include <rdma/rdma_cma.h>

#include <future>

namespace rdsd::harness {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using rdma::test::rdma_address;

constexpr std::uint16_t well_known_port = 16387;

/// It shares no code with the node's own use of the connection manager.
class plain_sidr {
public:
  struct event {
    rdma_cm_event_type type{};
    int status = 0;
    std::string data;
    rdma_cm_id* id = nullptr;
  };

  plain_sidr() = default;
  plain_sidr(const plain_sidr&) = delete;
  plain_sidr& operator=(const plain_sidr&) = delete;
  ~plain_sidr() {
    std::ranges::for_each(ids_, rdma_destroy_id);
    rdma_destroy_event_channel(channel_);
  }

  void listen(const ip_address& address) {
    auto name = endpoint{address, well_known_port}.to_socket_address();
    auto* id = new_id();
    checked(rdma_bind_addr(id, name.get()), "rdma_bind_addr");
    checked(rdma_listen(id, 16), "rdma_listen");
  }

  /// Sends a request, whose reply is the next event.
  void send(const ip_address& from, const ip_address& to, const std::string& data) {
    auto source = endpoint{from}.to_socket_address();
    auto target = endpoint{to, well_known_port}.to_socket_address();
    auto* id = new_id();
    checked(rdma_resolve_addr(id, source.get(), target.get(), patience_ms()), "rdma_resolve_addr");
    EXPECT_EQ(next().type, RDMA_CM_EVENT_ADDR_RESOLVED);
    checked(rdma_resolve_route(id, patience_ms()), "rdma_resolve_route");
    EXPECT_EQ(next().type, RDMA_CM_EVENT_ROUTE_RESOLVED);
    auto parameters = with(data);
    checked(rdma_connect(id, &parameters), "rdma_connect");
  }

  event next() {
    if (!polls(channel_->fd, POLLIN))
      throw std::runtime_error{"no event of the connection manager came"};
    rdma_cm_event* got = nullptr;
    checked(rdma_get_cm_event(channel_, &got), "rdma_get_cm_event");
    event copy{got->event, got->status, {}, got->id};
    if (const auto* data = static_cast<const char*>(got->param.ud.private_data))
      copy.data.assign(data, got->param.ud.private_data_len);
    rdma_ack_cm_event(got);
    if (copy.type == RDMA_CM_EVENT_CONNECT_REQUEST)
      ids_.push_back(copy.id);
    return copy;
  }

  /// Hands requests to `act` until `lookup` has ended. On a slow machine it makes more than one.
  rds::service serve(std::future<rds::service> lookup,
                     const std::function<void(const event&)>& act) {
    while (lookup.wait_for(0s) != std::future_status::ready)
      if (polls(channel_->fd, POLLIN, 10ms))
        act(next());
    return lookup.get();
  }

  static void accept(const event& request, const std::string& data) {
    auto parameters = with(data);
    checked(rdma_accept(request.id, &parameters), "rdma_accept");
  }

  void discard(const event& request) {
    std::erase(ids_, request.id);
    rdma_destroy_id(request.id);
  }

private:
  static rdma_conn_param with(const std::string& data) {
    return {.private_data = data.data(),
            .private_data_len = static_cast<std::uint8_t>(data.size())};
  }

  rdma_cm_id* new_id() {
    checked(rdma_create_id(channel_, &ids_.emplace_back(), nullptr, RDMA_PS_UDP), "rdma_create_id");
    return ids_.back();
  }

  rdma_event_channel* channel_ = rdma_create_event_channel();
  std::vector<rdma_cm_id*> ids_;
};

std::string query_for(const std::string& name, char version = 1) {
  return "RDSN"s + version + '\0' + static_cast<char>(name.size()) + '\0' + name;
}

/// That the service is at 192.0.2.9 and this port.
std::string found_at(char port, char version = 1) {
  return "RDSN"s + version + "\0\0\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\2\x09"s + port;
}

node_options on_device(std::size_t index) {
  return {.addresses = {rdma_address(index)}, .transport = "auto"};
}

/// Starting a daemon is slow under emulation, so the tests share two, and reload them.
struct sidr : testing::Test {
  static void SetUpTestSuite() {
    near = std::make_unique<configured_node>("", on_device(0));
    auto options = on_device(1);
    options.addresses.push_back(rdma::test::rdma_address6(1));
    options.flags = {"--threads", "2"};
    far = std::make_unique<configured_node>("", options);
  }
  static void TearDownTestSuite() {
    near.reset();
    far.reset();
  }
  void TearDown() override {
    near->reload("");
    far->reload("");
  }

  rds::service over_sidr(std::string_view name, const ip_address& host = far->address(),
                         rds::timeout limit = patience()) const {
    return asker.resolve(to_string(host), name, {.limit = limit, .sidr = true});
  }

  std::future<rds::service> begin_lookup(const std::string& name, rds::timeout limit = patience()) {
    return std::async(std::launch::async,
                      [this, name, limit] { return over_sidr(name, scripted, limit); });
  }

  static inline std::unique_ptr<configured_node> near;
  static inline std::unique_ptr<configured_node> far;
  const ip_address scripted = rdma_address(2);
  rds::socket asker = socket_on(*near);
};

TEST_F(sidr, finds_the_longest_name_and_metadata_with_no_link) {
  const std::string name(RDSD_MAX_NAME, 'n');
  const std::string metadata(RDSD_MAX_METADATA, 'm');
  auto orders = socket_on(*far, "", rds::endpoint{});
  orders.register_name(name, {.metadata = metadata});
  const auto links = far->counter("links_established");
  const auto packets = rdma::test::device_counter("rcvd_pkts");
  const auto found = over_sidr(name);
  EXPECT_EQ(found.value(), any_port_of(*far).with_port(orders.local_endpoint().port()));
  EXPECT_EQ(found.metadata, metadata);
  EXPECT_EQ(found.socket_id, orders.id());
  EXPECT_GE(rdma::test::device_counter("rcvd_pkts") - packets, 2U);
  EXPECT_EQ(far->counter("links_established"), links);
  EXPECT_EQ(far->counter("questions_taken"), 0U);
  EXPECT_GE(near->counter("sidr_requests_sent"), 1U);
  EXPECT_GE(far->counter("sidr_requests_received"), 1U);
}

TEST_F(sidr, tells_unknown_not_ready_and_redirected_apart) {
  auto orders = service_on(*far, "slow", {.metadata = "loading", .ready = false});
  orders.register_name("moved", {.redirect_host = any_port_of(*near), .redirect_name = "own"});
  asker.register_name("own");
  EXPECT_EQ(over_sidr("none").status, service_status::unknown);
  const auto slow = over_sidr("slow");
  EXPECT_EQ(slow.status, service_status::not_ready);
  EXPECT_EQ(slow.metadata, "loading");
  const auto moved = over_sidr("moved");
  EXPECT_EQ(moved.value(), asker.local_endpoint());
  EXPECT_EQ(moved.redirects, 1U);
}

TEST_F(sidr, with_a_key_is_opt_in_at_both_ends) {
  const key_file keys;
  const auto orders = service_on(*far, "orders");
  far->reload(line_for(keys));
  EXPECT_THAT(problem_of(over_sidr("orders")), FailsWith(ECONNREFUSED, "does not answer SIDR"));
  far->reload(line_for(keys) + "sidr = on");
  near->reload(line_for(keys));
  EXPECT_THAT(thrown_by([&] { over_sidr("orders"); }), FailsWith(EPERM, "--sidr on"));
  near->reload(line_for(keys) + "sidr = on");
  EXPECT_EQ(over_sidr("orders").status, service_status::found);
  far->reload("sidr = off");
  EXPECT_EQ(over_sidr("orders").status, service_status::refused);
}

TEST_F(sidr, obeys_the_allow_list_at_both_ends) {
  const auto orders = service_on(*far, "orders");
  far->reload(line_for("allow-peer", scripted));
  EXPECT_THAT(problem_of(over_sidr("orders")), FailsWith(ECONNREFUSED, "--allow-peer"));
  far->reload(line_for("allow-peer", near->address()));
  EXPECT_EQ(over_sidr("orders").status, service_status::found);
  near->reload(line_for("allow-peer", scripted));
  EXPECT_THAT(thrown_by([&] { over_sidr("orders"); }), FailsWith(EACCES, "--allow-peer"));
}

TEST_F(sidr, askers_are_in_the_default_partition) {
  for (auto* each : {near.get(), far.get()})
    each->reload("partition = red:7 *");
  const auto red = service_on(*far, "red", {}, "red");
  const auto limited = service_on(*far, "limited", {}, "default=limited");
  EXPECT_EQ(over_sidr("red").status, service_status::unknown);
  EXPECT_EQ(over_sidr("limited").status, service_status::found);
  asker = socket_on(*near, "default=limited");
  EXPECT_THAT(problem_of(over_sidr("limited")), FailsWith(ECONNREFUSED, "both limited"));
  asker = socket_on(*near, "red");
  EXPECT_THAT(thrown_by([&] { over_sidr("red"); }), FailsWith(EINVAL, "default partition"));
}

TEST_F(sidr, answers_a_program_that_has_only_librdmacm) {
  const auto orders = service_on(*far, "orders", {.metadata = "v=2"});
  plain_sidr program;
  const auto reply_to = [&](const std::string& request) {
    program.send(scripted, far->address(), request);
    return program.next();
  };
  auto fullest = query_for("orders");
  fullest.resize(180);
  const auto found = reply_to(fullest);
  EXPECT_EQ(found.type, RDMA_CM_EVENT_ESTABLISHED);
  ASSERT_EQ(found.data.size(), 136U);
  const auto port = orders.local_endpoint().port();
  EXPECT_EQ(found.data.substr(20, 6),
            "\xc0\0\2\2"s + static_cast<char>(port) + static_cast<char>(port >> 8));
  EXPECT_EQ(found.data.substr(72, 4), "v=2\0"s);
  EXPECT_EQ(reply_to(fullest).data, found.data); // As after a reply that was lost.
  for (const auto& [request, status] :
       {std::pair{query_for("none"), 1}, {"junk"s, 2}, {query_for("orders", 2), 5}}) {
    const auto rejected = reply_to(request);
    EXPECT_EQ(rejected.type, RDMA_CM_EVENT_UNREACHABLE);
    EXPECT_EQ(rejected.status, 2);
    EXPECT_EQ(rejected.data.substr(0, 6), "RDSN\1"s + static_cast<char>(status));
  }
  EXPECT_THROW(program.send(scripted, far->address(), fullest + '\0'), std::runtime_error);
}

TEST_F(sidr, works_over_ipv6) {
  auto orders = socket_on(*far, "", rds::endpoint::parse("[::]:0"));
  orders.register_name("orders");
  const auto address = rdma::test::rdma_address6(1);
  asker = socket_on(*far, "", rds::endpoint::parse("[::]:0"));
  EXPECT_EQ(over_sidr("orders", address).value().to_string(),
            to_string(endpoint{address, orders.local_endpoint().port()}));
}

TEST_F(sidr, tells_another_version_from_a_request_that_was_discarded) {
  plain_sidr server;
  server.listen(scripted);
  const auto other = server.serve(begin_lookup("orders"), [](const auto& request) {
    EXPECT_EQ(request.data, query_for("orders") + std::string(180 - 14, '\0'));
    plain_sidr::accept(request, found_at(9, 2));
  });
  EXPECT_EQ(other.status, service_status::wrong_version);
  const auto discarded =
      server.serve(begin_lookup("orders"), [&](const auto& request) { server.discard(request); });
  EXPECT_THAT(problem_of(discarded), FailsWith(ECONNREFUSED, "no reason"));
}

TEST_F(sidr, ends_at_our_own_deadline_and_ignores_the_reply_that_comes_later) {
  plain_sidr server;
  server.listen(scripted);
  const auto descriptors = open_descriptors(near->process().pid());
  std::vector<plain_sidr::event> unanswered;
  const auto first = server.serve(begin_lookup("first", 3s),
                                  [&](const auto& request) { unanswered.push_back(request); });
  EXPECT_THAT(problem_of(first), FailsWith(ETIMEDOUT, "over SIDR"));
  ASSERT_FALSE(unanswered.empty());
  const auto second = server.serve(begin_lookup("second"), [&](const auto& request) {
    for (const auto& late : std::exchange(unanswered, {}))
      plain_sidr::accept(late, found_at(11));
    plain_sidr::accept(request, found_at(12));
  });
  EXPECT_EQ(second.value().to_string(), "192.0.2.9:12");
  wait_for("the lookups' descriptors to be closed",
           [&] { return open_descriptors(near->process().pid()) <= descriptors; });
}

TEST_F(sidr, asks_anew_when_a_request_gets_no_reply) {
  plain_sidr server;
  server.listen(scripted);
  auto lookup = begin_lookup("orders");
  server.next();
  const auto found = server.serve(
      std::move(lookup), [](const auto& request) { plain_sidr::accept(request, found_at(12)); });
  EXPECT_EQ(found.value().port(), 12);
}

TEST_F(sidr, names_survive_a_restart_and_serve_the_programs) {
  const auto receiver = start_named_receiver(*far, {"--name", "orders", "--count", "1"});
  far->restart();
  const auto target = "orders@" + host_of(*far);
  EXPECT_EQ(run_on(*near, {"rdsctl", "resolve", "--sidr", "--timeout", "60", target}).status, 0);
  EXPECT_EQ(far->counter("links_established"), 0U);
  EXPECT_EQ(run_on(*near, {"rds-send", "--sidr", target, "hello"}).status, 0);
  EXPECT_EQ(receiver->wait(), 0);
  EXPECT_EQ(receiver->output(), "hello\n");
  EXPECT_EQ(far->counter("questions_taken"), 0U);
}

TEST(names_on_soft_roce, are_found_over_an_rdma_link_and_not_where_nothing_listens) {
  const node home{{.addresses = {rdma_address(0)}, .transport = "rdma"}};
  const auto asker = socket_on(home);
  node other{{.addresses = {rdma_address(1)}, .transport = "rdma"}};
  const auto orders = service_on(other, "orders");
  EXPECT_EQ(look_up(asker, other, "orders").value(), orders.local_endpoint());
  EXPECT_THAT(home.link_transports(), testing::ElementsAre("rdma"));
  other.stop();

  // The kernel says "unsupported" only if nothing on the whole device listens, and `home` does.
  const auto found = asker.resolve(host_of(other), "orders", {.limit = patience(), .sidr = true});
  EXPECT_THAT(problem_of(found), FailsWith(ECONNREFUSED, "no reason"));
}

TEST(names_on_soft_roce, are_answered_at_each_address_of_a_node_that_was_given_none) {
  const node everywhere{{.addresses = {}, .transport = "auto"}};
  auto orders = socket_on(everywhere, "", rds::endpoint{});
  orders.register_name("orders");
  for (const auto& each : {to_string(rdma_address(3)), to_string(rdma_address(4))})
    EXPECT_EQ(orders.resolve(each, "orders", {.limit = patience(), .sidr = true}).value().address(),
              each);
  EXPECT_GE(everywhere.counter("sidr_requests_received"), 2U);
}

} // namespace
} // namespace rdsd::harness
