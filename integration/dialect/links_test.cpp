// Who opens a TCP link to a kernel, what is said first, and how it is closed.
#include "integration/dialect/scripted_kernel.hpp"

namespace rdsd::harness {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

const auto one_path_and_nothing_else = "\x05\x00\x01"s + std::string(13, '\0');

TEST_F(lower_kernel, is_knocked_at_without_data_until_it_calls) {
  socket.send(kernel.at(its_port), "waiting");
  for (int i = 0; i < 3; ++i) {
    auto knock = kernel.accept();
    shutdown(knock.fd(), SHUT_WR);
    EXPECT_FALSE(knock.read());
    knock.reset();
  }
  const auto wire = kernel.call();
  kernel.take_and_prove(wire, 1);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("waiting"));
  EXPECT_THAT(home.column("links", "dialect"), ElementsAre("kernel"));
  EXPECT_THAT(run_on(home, {"rdsctl", "status"}).output,
              testing::ContainsRegex("TRANSPORT +DIALECT.*tcp +kernel +active"));
}

TEST_F(higher_kernel, that_knocks_is_called_although_it_resets_the_first_calls) {
  kernel.connect().close();
  for (int i = 0; i < 3; ++i)
    kernel.accept().reset();
  const auto wire = kernel.answer();
  kernel.send(wire, its_port, our_port, "at last");
  const auto [payload, from] = socket.receive();
  EXPECT_EQ(payload, "at last");
  EXPECT_EQ(from, kernel.at(its_port));
  EXPECT_EQ(home.counter("kernel_knocks"), 1U);
  EXPECT_EQ(home.counter("malformed_frames"), 0U);
}

TEST_F(higher_kernel, is_sent_no_data_on_a_link_that_it_has_not_adopted) {
  socket.send(kernel.at(its_port), "kept");
  auto refused = kernel.accept();
  shutdown(refused.fd(), SHUT_WR);
  EXPECT_FALSE(refused.read());
  const auto wire = kernel.answer();
  kernel.take_and_prove(wire, 1);
  EXPECT_EQ(socket.flush(), 0);
  EXPECT_THAT(kernel.delivered, ElementsAre("kept"));
}

TEST_F(higher_kernel, is_called_again_after_a_lost_link_and_after_our_restart) {
  auto wire = link_up();
  kernel.read_until(wire, &kernel_message::is_probe);
  wire.reset();
  wire = kernel.answer();
  kernel.read_until(wire, &kernel_message::is_probe);
  home.restart();
  wire = kernel.answer();
  kernel.send(wire, its_port, our_port, "it never knocked again");
  EXPECT_EQ(socket.receive().payload, "it never knocked again");
}

TEST_F(lower_kernel, gets_a_map_first_on_every_link_and_is_told_of_one_path) {
  for (int i = 0; i < 2; ++i) {
    auto wire = link_up();
    const auto first = wire.read();
    ASSERT_TRUE(first && first->is_map());
    EXPECT_EQ(first->bytes(), kernel_message::map_of({}).bytes());
    EXPECT_EQ(kernel.read_until(wire, &kernel_message::is_probe).extensions,
              one_path_and_nothing_else);
    EXPECT_EQ(kernel.read_until(wire, &kernel_message::is_probe_answer).extensions,
              one_path_and_nothing_else);
    wire.reset();
  }
}

TEST_F(lower_kernel, has_each_probe_answered_whatever_its_extensions) {
  const auto wire = link_up();
  kernel.read_until(wire, &kernel_message::is_probe_answer);
  const std::map<std::string, std::string> probes{
      {"Linux 6.1", "\x05\x00\x08"s},
      {"none", ""},
      {"paths, generation and source port index", "\x05\x00\x08\x06\x12\x34\x56\x78\x08\x00"s},
      {"a zero between entries", "\x05\x00\x08\x00\x06\x12\x34\x56\x78"s},
      {"capabilities", "\x07\x00\x00\x00\x01\x05\x00\x08"s},
      {"an unknown type", "\x05\x00\x08\xee\x06\x01\x02\x03\x04"s},
      {"a body that is cut off", "\x09________\x01____\x06\x01"s}};
  for (const auto& [name, extensions] : probes) {
    SCOPED_TRACE(name);
    auto probe = kernel.next(1, 0);
    probe.extensions = extensions;
    wire.write(probe.bytes());
    EXPECT_EQ(kernel.read_until(wire, &kernel_message::is_probe_answer).extensions,
              one_path_and_nothing_else);
  }
  EXPECT_EQ(home.counter("peer_restarts"), 0U);
  EXPECT_EQ(home.counter("links_lost"), 0U);
}

TEST_F(lower_kernel, has_its_old_link_read_to_the_end_before_the_new_one) {
  auto old_link = link_up();
  kernel.read_until(old_link, &kernel_message::is_probe);
  const auto late = kernel.next(its_port, our_port, "first");
  const auto new_link = kernel.call();
  kernel.send(new_link, its_port, our_port, "second");
  kernel.serve_to_the_end(old_link);
  old_link.write(late.bytes());
  old_link.close();
  EXPECT_THAT(receive_until(socket, "second"), ElementsAre("first"));
}

TEST_F(lower_kernel, loses_nothing_that_was_unread_when_it_reset_the_link) {
  for (const bool was_accepted : {false, true}) {
    SCOPED_TRACE(was_accepted ? "an open link" : "a link in the listen backlog");
    if (!was_accepted)
      home.process().pause();
    auto wire = link_up();
    if (was_accepted) {
      kernel.read_until(wire, &kernel_message::is_probe);
      home.process().pause();
    }
    for (int i = 0; i < 100; ++i)
      kernel.send(wire, its_port, our_port, std::to_string(i));
    wire.await_tcp_ack();
    wire.reset();
    home.process().resume();
    for (int i = 0; i < 100; ++i)
      ASSERT_EQ(socket.receive().payload, std::to_string(i));
  }
}

TEST_F(higher_kernel, loses_nothing_that_it_sent_on_a_call_that_it_reset_at_once) {
  kernel.connect().close();
  auto wire = kernel.accept();
  home.process().pause();
  kernel.send(wire, its_port, our_port, "unread");
  wire.await_tcp_ack();
  wire.reset();
  home.process().resume();
  EXPECT_EQ(socket.receive().payload, "unread");
}

TEST_F(lower_kernel, loses_nothing_that_it_sends_while_its_link_is_disabled) {
  const auto steer = [this](const char* order) {
    ASSERT_EQ(run_on(home, {"rdsctl", "link", order, to_string(home.address())}).status, 0);
  };
  auto wire = link_up();
  kernel.read_until(wire, &kernel_message::is_probe);
  background closing{[&] {
    kernel.serve_to_the_end(wire);
    wire.close();
  }};
  steer("disable");
  closing.finish();
  wait_for("the link to be closed, and not lost", [&] {
    return run_on(home, {"rdsctl", "events"}).output.find("link_closed") != std::string::npos;
  });
  EXPECT_EQ(home.counter("links_lost"), 0U);
  wire = link_up();
  kernel.send(wire, its_port, our_port, "meanwhile");
  wire.await_tcp_ack();
  // A later link that says nothing shows that the connect timeout has passed.
  EXPECT_FALSE(kernel.connect().read());
  EXPECT_FALSE(socket.try_receive());
  steer("enable");
  EXPECT_EQ(socket.receive().payload, "meanwhile");
}

TEST_F(lower_kernel, is_left_out_of_a_probe_and_named_as_the_cause_of_a_refusal) {
  const auto wire = link_up();
  home.await_column("links", "dialect", {"kernel"});
  const auto id = home.column("links", "id").at(0);
  for (const char* order : {"probe", "drain"}) {
    const auto refused = run_on(home, {"rdsctl", "link", order, id});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.errors, testing::HasSubstr("goes to a kernel")) << order;
  }

  const node peer;
  socket.send(peer.at(0), "");
  socket.receive();
  const auto probed = run_on(home, {"rdsctl", "link", "probe", to_string(home.address())});
  EXPECT_EQ(probed.status, 0) << probed.errors;
  EXPECT_THAT(probed.output, testing::HasSubstr(to_string(peer.address()) + "): answered in"));
  EXPECT_THAT(probed.errors, testing::HasSubstr("goes to a kernel"));
}

TEST_F(lower_kernel, is_read_to_the_end_by_a_daemon_that_is_told_to_stop) {
  auto wire = link_up();
  socket.send(kernel.at(its_port), "ours");
  kernel.read_until(wire, &kernel_message::is_data);
  background stopping{[this] { home.stop(); }};
  kernel.serve_to_the_end(wire);
  kernel.send(wire, its_port, our_port, "behind the daemon's own end");
  wire.close();
  stopping.finish();
  EXPECT_EQ(socket.receive().payload, "behind the daemon's own end");
  EXPECT_EQ(socket.flush(0), 0);
}

TEST_F(higher_kernel, may_be_replaced_by_an_rdsd_at_its_address) {
  {
    const auto wire = link_up();
    socket.send(kernel.at(its_port), "to the kernel");
    kernel.take_and_prove(wire, 1);
    ASSERT_EQ(socket.flush(), 0);
    kernel = {fresh_loopback_address(), home.address()};
  }
  const node successor{{.addresses = {ends.first}}};
  const client receiver{successor, its_port};
  socket.send(receiver.name(), "to rdsd");
  EXPECT_EQ(receiver.receive().payload, "to rdsd");
  EXPECT_EQ(socket.flush(), 0);
  home.await_column("links", "dialect", {"native"});
}

} // namespace
} // namespace rdsd::harness
