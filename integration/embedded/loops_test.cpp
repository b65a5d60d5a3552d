// How a node uses several loops, and how they wait.
#include "integration/embedded/embedded.hpp"
#include "integration/harness/background.hpp"
#include "integration/harness/cluster.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <sched.h>

namespace rdsd::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A daemon with three loops, each of which has one socket and one peer.
struct three_loops : testing::Test {
  static constexpr std::size_t count = 3;

  three_loops() {
    for (std::size_t i = 0; i < count; ++i) {
      sockets.emplace_back(hub);
      far_sockets.emplace_back(peers.emplace_back());
      // The peer dials, so its link has to be handed to the right loop.
      warm_up(far_sockets[i], sockets[i]);
    }
  }

  /// Socket `i` and peer `i + shift` send to each other, all at once.
  void exchange(std::size_t shift, std::size_t datagrams) {
    std::deque<background> streams;
    for (std::size_t i = 0; i < count; ++i) {
      auto* ours = &sockets[i];
      auto* theirs = &far_sockets[(i + shift) % count];
      for (const auto& ends : {std::pair{ours, theirs}, std::pair{theirs, ours}}) {
        streams.emplace_back([=] { ends.second->receive_next(datagrams); });
        streams.emplace_back([=] {
          ends.first->send_next(ends.second->name(), datagrams);
          EXPECT_EQ(ends.first->flush(), 0);
        });
      }
    }
  }

  node hub{{.flags = {"--threads", "3"}}};
  std::deque<node> peers;
  std::deque<numbered_client> sockets;
  std::deque<numbered_client> far_sockets;
};

TEST_F(three_loops, each_do_their_own_peers_and_sockets_work) {
  EXPECT_THAT(hub.column("sockets", "loop"), testing::UnorderedElementsAre("0", "1", "2"));
  EXPECT_THAT(hub.column("connections", "loop"), testing::UnorderedElementsAre("0", "1", "2"));
  exchange(1, 2000);
  EXPECT_THAT(hub.column("loops", "datagrams_sent"), ElementsAre("2000", "2000", "2000"));
  EXPECT_THAT(hub.column("loops", "datagrams_delivered"), ElementsAre("2001", "2001", "2001"));
}

TEST_F(three_loops, tell_each_other_nothing_of_a_stream_that_stays_on_one) {
  // Receiving alone, since a client that sends may ring, and the first loop passes that on.
  const auto crossings_for = [&](std::size_t shift) {
    const auto stream = [&](std::size_t datagrams) {
      for (std::size_t i = 0; i < count * datagrams; ++i) {
        far_sockets[(i + shift) % count].send_next(sockets[i % count].name());
        sockets[i % count].receive_next();
      }
      for (const auto& each : far_sockets)
        EXPECT_EQ(each.flush(), 0);
    };
    stream(1);
    const auto first = hub.counter("messages_between_loops");
    const auto second = hub.counter("messages_between_loops");
    stream(200);
    return hub.counter("messages_between_loops") - second - (second - first); // Status costs some.
  };
  EXPECT_EQ(crossings_for(0), 0U);
  EXPECT_EQ(crossings_for(1), count * 200 * 2) << "a delivery and its verdict";
}

TEST(loops, of_an_embedded_node_serve_each_other) {
  const embedded inside{0, {"--threads", "4"}};
  const embedded other{0, {"--threads", "2"}};
  const auto count = volume(20'000, 3000);
  std::deque<numbered_client> sockets;
  for (int i = 0; i < 6; ++i)
    sockets.push_back((i < 4 ? inside : other).bind());
  std::deque<background> streams;
  for (auto& each : sockets) {
    streams.emplace_back([&] { each.receive_next(count * sockets.size()); });
    streams.emplace_back([&] {
      for (const auto& to : sockets)
        each.send_next(to.name(), count);
      EXPECT_EQ(each.flush(), 0);
    });
  }
}

TEST(loops, of_an_embedded_node_show_in_status_if_it_has_a_socket_path) {
  const scratch_folder folder;
  const auto path = folder.path() / "node.sock";
  const embedded inside{0, {"--threads", "2", "--socket", path}};
  const auto shown = run({program_path("rdsctl"), "status", "--json"},
                         {.environment = {{"RDSD_SOCKET", path.string()}}});
  EXPECT_EQ(nlohmann::json::parse(shown.output)["loops"].size(), 2U);
}

TEST(loops, are_pinned_on_request) {
  const auto cpu = std::to_string(sched_getcpu());
  const node pinned{{.flags = {"--threads", "2", "--cpus", cpu}}};
  const auto tasks = "/proc/" + std::to_string(pinned.process().pid()) + "/task";
  wait_for("both loops to be pinned", [&] {
    return std::ranges::count_if(std::filesystem::directory_iterator{tasks}, [&](const auto& each) {
             return read_file(each.path() / "status").find("Cpus_allowed_list:\t" + cpu + "\n") !=
                    std::string::npos;
           }) >= 2;
  });
}

TEST(loops, sleep_when_idle_unless_asked_to_poll_busily) {
  const auto sleeps_of = [](const node& daemon) {
    const auto status = read_file("/proc/" + std::to_string(daemon.process().pid()) + "/status");
    return std::stoul(status.substr(status.find("\nvoluntary_ctxt_switches:") + 25));
  };
  const node calm;
  const node busy{{.flags = {"--busy-poll"}}};
  const client near{calm};
  const client far{busy};
  warm_up(near, far);
  const auto before = sleeps_of(busy);
  for (int i = 0; i < 200; ++i) {
    wait_for("the calm daemon to sleep", [&] { return is_asleep(calm.process().pid()); });
    warm_up(near, far);
  }
  EXPECT_LT(sleeps_of(busy) - before, 50U) << "a page fault may sleep, but no wait";
}

TEST(loops, settings_that_cannot_work_are_refused) {
  const auto complaint = [](std::vector<std::string> command) {
    const scratch_folder folder;
    command.insert(command.begin(),
                   {program_path("rdsd"), "--on-demand", "--socket", folder.path() / "rdsd.sock"});
    return run(command).errors;
  };
  EXPECT_THAT(complaint({"--threads", "65"}), HasSubstr("'65' is not a number from 1 to 64"));
  EXPECT_THAT(complaint({"--cpus", "0,,1"}), HasSubstr("--cpus: '' is not a number"));
  EXPECT_THAT(complaint({"--cpus", "3-1"}), HasSubstr("'1' is not a number from 3 to 1023"));
  EXPECT_THAT(complaint({"--cpus", "1023"}), HasSubstr("cannot run on CPU 1023"));
  EXPECT_THAT(complaint({"--poll-us", "5", "--busy-poll"}), HasSubstr("cannot be combined"));
}

} // namespace
} // namespace rdsd::harness
