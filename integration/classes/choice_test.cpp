// How a socket comes to be in a class, and what an operator sees of that.
#include "integration/classes/support.hpp"
#include "integration/dialect/scripted_kernel.hpp"
#include "integration/embedded/embedded.hpp"
#include "integration/harness/steady_stream.hpp"
#include "integration/users/users.hpp"

#include <rdsd/socket.hpp>

#include <linux/rds.h>
#include <linux/sockios.h>

namespace rdsd::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void set_tos(const client& socket, std::uint8_t tos) {
  checked(rds_ioctl(socket.fd(), SIOCRDSSETTOS, &tos), "cannot set the TOS");
}

struct class_choice : testing::Test {
  const endpoint metrics_port{fresh_loopback_address(), 9464};
  configured_node near{"class = Bulk tos=8 weight=2\nclass = quotes tos=16 priority",
                       {.flags = {"--metrics", to_string(metrics_port)}}};
  node far;
  client receiver{far};
};

TEST_F(class_choice, is_by_name_until_the_first_send) {
  auto socket = rds::socket::adopt(dup(client{near}.fd()));
  EXPECT_EQ(socket.traffic_class(), "default");
  socket.set_traffic_class("quotes");
  socket.set_traffic_class("BULK");
  EXPECT_EQ(socket.traffic_class(), "bulk");
  const client sender{socket.release()};

  EXPECT_EQ(try_class(sender, "video"), ENOENT);
  EXPECT_THAT(rds_last_error(), HasSubstr("the node has only default, bulk, quotes"));
  for (const auto& wrong : {std::string{}, std::string{"a b"}, std::string(32, 'a')})
    EXPECT_EQ(try_class(sender, wrong), EINVAL);
  std::array<char, 4> small{};
  socklen_t length = small.size();
  EXPECT_EQ(error_of(rds_getsockopt(sender.fd(), SOL_RDS, RDSD_CLASS, small.data(), &length)),
            EINVAL);

  warm_up(sender, receiver);
  EXPECT_EQ(try_class(sender, "quotes"), EINVAL);
  EXPECT_THAT(near.column("sockets", "class"), ElementsAre("bulk"));
  EXPECT_THAT(far.column("connections", "class"), ElementsAre("8"));
  EXPECT_EQ(far.status().at("classes").size(), 0U);
  EXPECT_EQ(try_class(receiver, "default"), 0);
}

TEST_F(class_choice, is_by_type_of_service_if_a_class_has_that_number) {
  for (const int tos : {8, 9}) {
    const client sender{near};
    set_tos(sender, static_cast<std::uint8_t>(tos));
    EXPECT_EQ(class_of(sender), tos == 8 ? "bulk" : "default");
    warm_up(sender, receiver);
  }
  EXPECT_THAT(near.column("connections", "class"), ElementsAre("0", "8"));

  const auto named = socket_in(near, "quotes");
  set_tos(named, 8);
  EXPECT_EQ(class_of(named), "quotes");

  // Linux drops the type of service of a socket on TCP, and so it reads back as 0.
  const auto compatible = client::unbound(near);
  compatible.set_option(SOL_RDS, RDSD_COMPATIBLE, 1);
  compatible.set_option(SOL_RDS, SO_RDS_TRANSPORT, RDS_TRANS_TCP);
  set_tos(compatible, 8);
  EXPECT_EQ(class_of(compatible), "bulk");
}

TEST_F(class_choice, is_by_flag_or_environment_and_shows_in_status_and_metrics) {
  const auto host = to_string(far.address());
  EXPECT_EQ(run_on(near, {"rdsctl", "ping", "--count", "1", "--class", "quotes", host}).status, 0);
  const auto ping_in = [&](const char* name) {
    return run_on(near, {"rdsctl", "ping", "--count", "2", "--interval", "0.001", host},
                  {.environment = {{"RDSD_CLASS", name}}});
  };
  EXPECT_EQ(ping_in("bulk").status, 0);
  EXPECT_THAT(ping_in("video").errors, HasSubstr("cannot choose the class video"));

  EXPECT_THAT(near.column("classes", "datagrams_sent"), ElementsAre("0", "2", "1"));
  EXPECT_THAT(near.column("classes", "datagrams_received"), ElementsAre("0", "2", "1"));
  EXPECT_THAT(run_on(near, {"rdsctl", "status"}).output, testing::ContainsRegex("quotes +16 +yes"));

  const auto scrape = tcp_connect(metrics_port.address, metrics_port);
  const std::string_view request = "GET /metrics HTTP/1.0\r\n\r\n";
  checked(::write(scrape.get(), request.data(), request.size()), "cannot ask for the metrics");
  std::string page(1U << 20, '\0');
  page.resize(static_cast<std::size_t>(
      checked(::recv(scrape.get(), page.data(), page.size(), MSG_WAITALL), "cannot scrape")));
  EXPECT_THAT(page, HasSubstr("\nrdsd_class_sent_datagrams_total{class=\"bulk\"} 2\n"));
}

TEST_F(class_choice, is_kept_through_a_reload_that_is_refused) {
  const auto sender = socket_in(near, "bulk");
  EXPECT_THROW(near.reload("class = new tos=8\nclass = clash tos=8"), std::runtime_error);
  EXPECT_EQ(class_of(sender), "bulk");
  near.reload("class = quotes tos=16");
  EXPECT_EQ(class_of(sender), "default");
  warm_up(sender, receiver);
  EXPECT_EQ(class_figure(near, "default", "datagrams_sent"), 1U);
}

TEST_F(class_choice, reaches_a_running_stream_when_a_reload_adds_its_class) {
  numbered_client sender{near};
  numbered_client reader{far};
  set_tos(sender, 9);
  const steady_stream stream{sender, reader};
  stream.await_progress();
  near.reload("class = backup tos=9");
  await_class_figure(near, "backup", "datagrams_sent", 1);
  stream.await_progress();
}

TEST_F(as_root, a_user_who_loses_a_class_leaves_it) {
  const config_file file{"class = a tos=1 user=*"};
  const shared_node home{{"--config", file.path()}};
  const node far;
  const client receiver{far};
  const auto sender = home.open_as(bob);
  set_tos(sender, 1);
  warm_up(sender, receiver);
  file.write("class = a tos=1 priority user=root");
  reload_at(home.socket_path());
  wait_for("the flow to move", [&] {
    warm_up(sender, receiver);
    return class_figure(home, "default", "datagrams_sent") != 0;
  });
  EXPECT_EQ(class_figure(home, "a", "flows_denied"), 1U);
}

TEST_F(class_choice, is_there_in_an_embedded_node) {
  const embedded own{0, {"--class", "bulk tos=8"}};
  const auto sender = own.bind();
  ASSERT_EQ(try_class(sender, "bulk"), 0);
  warm_up(sender, receiver);
  EXPECT_THAT(far.column("connections", "class"), ElementsAre("8"));
}

TEST_F(as_root, a_priority_class_is_only_for_those_it_is_granted_to) {
  const shared_node home{{"--class", "quotes tos=1 priority user=" + std::to_string(alice),
                          "--class", "open tos=2 priority user=*", "--class", "bulk tos=3"}};
  const node far;
  const client receiver{far};
  const auto granted = home.open_as(alice);
  const auto other = home.open_as(bob);
  EXPECT_EQ(as(alice, [&] { return try_class(granted, "quotes"); }), 0);
  for (const auto* name : {"open", "bulk", "default"})
    EXPECT_EQ(as(bob, [&] { return try_class(other, name); }), 0);
  EXPECT_EQ(as(bob, [&] { return try_class(other, "quotes"); }), EACCES);

  const auto by_number = home.open_as(bob);
  set_tos(by_number, 1);
  warm_up(by_number, receiver);
  warm_up(granted, receiver);
  EXPECT_THAT(home.column("classes", "datagrams_sent"), ElementsAre("1", "1", "0", "0"));
  EXPECT_EQ(class_figure(home, "quotes", "flows_denied"), 1U);
}

TEST_F(lower_kernel, on_tcp_gets_the_datagrams_of_any_class_over_its_one_link) {
  home.options().flags = {"--class", "bulk tos=8 dscp=8", "--peer-timeout", "600000"};
  home.restart();
  ASSERT_EQ(try_class(socket, "bulk"), 0);
  socket.send(kernel.at(its_port), "before the link");
  home.await_column("connections", "class", {"8"});
  const auto wire = link_up();
  kernel.take_and_prove(wire, 1);
  const auto second = socket_in(home, "bulk");
  second.send(kernel.at(its_port), "after");
  kernel.take_and_prove(wire, 2);
  EXPECT_THAT(kernel.delivered, ElementsAre("before the link", "after"));
  EXPECT_EQ(socket.flush() + second.flush(), 0);
}

} // namespace
} // namespace rdsd::harness
