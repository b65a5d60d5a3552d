// What `rdsctl doctor` concludes from facts, and how it reads them off a machine.
#include "cli/rdsctl/doctor/host_facts.hpp"
#include "cli/rdsctl/doctor/judge.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

namespace rdsd::cli::doctor {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

struct doctor_verdict : testing::Test {
  /// All but what is ok, as in "warning keys.file: TEXT -> ADVICE".
  std::vector<std::string> remarks() const {
    std::vector<std::string> lines;
    for (const auto& each : judge(known)) {
      EXPECT_EQ(each.advice.empty(), each.level == severity::ok) << each.text;
      if (each.level != severity::ok)
        lines.push_back(std::string{to_string(each.level)} + ' ' + each.check + ": " + each.text +
                        " -> " + each.advice);
    }
    return lines;
  }

  static auto says(const std::string& start, const std::string& part) {
    return AllOf(StartsWith(start), HasSubstr(part));
  }

  int status() const { return exit_status_for(judge(known)); }

  void add_device() {
    known.host.rdma_ports = {{"mlx5_0", "1", "ACTIVE", "Ethernet", "eth0", 9000}};
    known.host.has_connection_manager = true;
    known.node->has_rdma = true;
  }

  void stop_daemon(presence how) {
    known.daemon = how;
    known.node.reset();
  }

  facts known{.tool_version = "1.0.0",
              .daemon = presence::answers,
              .node = node_view{.version = "1.0.0",
                                .transport = "auto",
                                .rdma_memory_bytes = 256U << 20,
                                .keys = {"00aa"},
                                .requires_key = true,
                                .user_limits = {{"sockets", 100}},
                                .rails = {{"10.0.0.1", "up", "enabled"}},
                                .peers = {{.addresses = {"10.0.0.2"}, .state = "up"}}},
              .limits = process_limits{20'000, unlimited, 50}};
};

TEST_F(doctor_verdict, finds_nothing_on_a_sound_node) {
  add_device();
  EXPECT_THAT(remarks(), IsEmpty());
  EXPECT_EQ(status(), 0);
}

TEST_F(doctor_verdict, has_a_status_for_the_worst_finding) {
  known.node->counters["authentication_failures"] = 2;
  EXPECT_THAT(remarks(), ElementsAre(says("note counters.authentication_failures", ": 2")));
  EXPECT_EQ(status(), 0);
  known.tool_version = "1.1.0";
  EXPECT_EQ(status(), 3);
  known.attempts = {{.name = "db2", .error = "cannot resolve 'db2'"}};
  EXPECT_EQ(status(), 1);
}

TEST_F(doctor_verdict, tells_the_ways_of_having_no_daemon_apart) {
  for (const auto& [how, advice] : {std::pair{presence::absent, "RDSD_SOCKET"},
                                    {presence::away, "nothing is lost"},
                                    {presence::silent, "SIGKILL"},
                                    {presence::refuses, "as root"}}) {
    stop_daemon(how);
    EXPECT_THAT(remarks(), ElementsAre(says("problem daemon.running", advice)));
  }
}

TEST_F(doctor_verdict, remembers_a_refused_reload) {
  known.node->reload_error = "it takes a restart to change threads";
  EXPECT_THAT(remarks(), ElementsAre(says("warning daemon.reload", "change threads")));
}

TEST_F(doctor_verdict, weighs_descriptors_against_their_limit) {
  known.limits = process_limits{1024};
  EXPECT_THAT(remarks(), ElementsAre(says("warning limits.descriptors", "LimitNOFILE")));
  known.limits = process_limits{20'000, unlimited, 16'000};
  EXPECT_THAT(remarks(), ElementsAre(says("warning limits.descriptors", "has 16000")));
  known.limits->open_descriptors = 19'992;
  EXPECT_THAT(remarks(), ElementsAre(StartsWith("problem limits.descriptors")));
  known.limits.reset();
  EXPECT_THAT(remarks(), ElementsAre(says("note limits.descriptors", "cannot be read")));
}

TEST_F(doctor_verdict, minds_locked_memory_only_where_rdma_would_be_used) {
  known.limits->locked_bytes = 64U << 10;
  EXPECT_THAT(remarks(), IsEmpty());
  add_device();
  EXPECT_THAT(remarks(), ElementsAre(says("problem limits.locked_memory", "293 MiB")));
  known.limits->locked_bytes = 8U << 20;
  EXPECT_THAT(remarks(), ElementsAre(StartsWith("warning limits.locked_memory")));
  known.node->transport = "tcp";
  EXPECT_THAT(remarks(), IsEmpty());
}

TEST_F(doctor_verdict, names_users_near_and_at_a_limit) {
  known.node->users = {
      {1, {{"sockets", 79}, {"clients", 1000}}}, {2, {{"sockets", 80}}}, {3, {{"sockets", 100}}}};
  EXPECT_THAT(remarks(), ElementsAre(says("warning limits.users: user 2", "--user-sockets"),
                                     says("problem limits.users: user 3", "100 of 100")));
}

TEST_F(doctor_verdict, looks_at_each_rdma_port) {
  add_device();
  known.host.rdma_ports = {{"a", "1", "INIT", "InfiniBand"}};
  EXPECT_THAT(remarks(), ElementsAre(says("warning devices.port", "subnet manager")));
  known.host.rdma_ports.push_back({"b", "1", "ACTIVE", "Ethernet", "eth1", 1500});
  known.host.rdma_ports.push_back({"c", "1", "ACTIVE", "InfiniBand"});
  known.host.has_connection_manager = false;
  EXPECT_THAT(remarks(), ElementsAre(StartsWith("note devices.port: a"),
                                     says("note devices.port: b", "MTU of 1500"),
                                     says("warning devices.port: c", "IPoIB"),
                                     says("warning devices.rdma", "rdma_ucm")));
}

TEST_F(doctor_verdict, knows_who_holds_the_ports) {
  stop_daemon(presence::absent);
  known.host.is_port_taken = true;
  EXPECT_THAT(remarks().back(), says("warning devices.tcp_port", "ss -ltnp"));
  known.host.kernel_modules = {"rds_tcp", "rds_rdma"};
  EXPECT_THAT(remarks(), ElementsAre(StartsWith("problem daemon"),
                                     says("problem devices.modules", "modprobe -r rds_tcp"),
                                     says("warning devices.modules", "modprobe -r rds_rdma")));
}

TEST_F(doctor_verdict, compares_releases) {
  known.node->peers.push_back({.addresses = {"10.0.0.3"}, .state = "up", .version = "0.9.0"});
  known.node->peers.push_back({.addresses = {"10.0.0.4"}, .state = "up", .version = "1.0.0"});
  EXPECT_THAT(remarks(),
              ElementsAre(says("warning versions.peers", "1 peer with 0.9.0, such as 10.0.0.3")));
}

TEST_F(doctor_verdict, follows_keys_through_their_life) {
  known.key_file = key_file_facts{true, 0644, true};
  EXPECT_THAT(remarks(), ElementsAre(says("warning keys.file", "0644")));
  known.key_file.reset();
  known.node->keys.emplace_back("00bb");
  EXPECT_THAT(remarks(), ElementsAre(says("note keys.required", "00aa, 00bb")));
  known.node->requires_key = false;
  EXPECT_THAT(remarks(), ElementsAre(says("warning keys.required", "--key-optional")));
  known.node->keys.clear();
  EXPECT_THAT(remarks(), ElementsAre(says("warning keys.required", "rdsctl keygen")));
  known.node->rails.front().address = "127.0.0.1";
  EXPECT_THAT(remarks(), IsEmpty());
}

TEST_F(doctor_verdict, advises_by_why_a_peer_cannot_be_reached) {
  for (const auto& [error, advice] :
       {std::pair{"the peer has none of this node's keys", "same key file"},
        {"cannot connect to 10.0.0.2:16385: Connection refused", "Start rdsd there"},
        {"the peer speaks wire versions 2 to 3, this node 1 to 1", "Upgrade"},
        {"no hello within 3000 ms", "firewalls"}}) {
    known.node->peers = {{.addresses = {"10.0.0.2"}, .state = "dialing", .last_error = error}};
    EXPECT_THAT(remarks(), ElementsAre(says("problem reach.peer", advice)));
  }
  known.node->peers.front().state = "idle";
  EXPECT_THAT(remarks(), ElementsAre(says("note reach.peer", "rdsctl doctor 10.0.0.2")));
}

TEST_F(doctor_verdict, reports_a_lost_link_unless_its_whole_peer_is_reported) {
  known.node->links = {{.peer = "10.0.0.2",
                        .state = "down",
                        .mode = "enabled",
                        .last_down_reason = "it went silent"}};
  EXPECT_THAT(remarks(), ElementsAre(says("warning reach.link", "it went silent")));
  known.node->peers = {{.addresses = {"10.0.0.2"}, .state = "dialing", .last_error = "silent"}};
  EXPECT_THAT(remarks(), ElementsAre(StartsWith("problem reach.peer")));
}

TEST_F(doctor_verdict, names_who_holds_up_and_who_waits) {
  known.node->sockets = {
      {.name = "10.0.0.1:4000", .pid = 7, .congested = true},
      {.name = "10.0.0.1:1", .backlog = {1, 4s}},
      {.backlog = {1, 6s}, .waits_for = "10.0.0.2:9", .flow_state = "congested"}};
  EXPECT_THAT(remarks(),
              ElementsAre(says("warning backlog.unread", "of process 7"),
                          says("warning backlog.unacknowledged", "6.0s for 10.0.0.2:9")));
}

TEST_F(doctor_verdict, lists_ten_of_a_kind) {
  known.node->peers.assign(1000,
                           {.addresses = {"10.0.0.2"}, .state = "dialing", .last_error = "?"});
  EXPECT_EQ(remarks().size(), 11U);
  EXPECT_THAT(remarks().back(), HasSubstr("and 990 more"));
}

struct doctor_machine : testing::Test {
  doctor_machine() {
    auto name = (std::filesystem::temp_directory_path() / "rdsd-doctor-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr)
      throw std::runtime_error{"cannot make a folder"};
    root = name;
  }
  ~doctor_machine() override { std::filesystem::remove_all(root); }

  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream{root / path} << text << '\n';
  }

  std::filesystem::path root;
};

TEST_F(doctor_machine, has_its_ports_and_modules_read) {
  EXPECT_THAT(read_host(root).rdma_ports, IsEmpty());
  put("sys/class/infiniband/ib/ports/2/state", "2: INIT");
  put("sys/class/infiniband/ib/device/net/ib0/dev_port", "0");
  put("sys/class/infiniband/ib/device/net/ib1/dev_port", "1");
  put("sys/class/infiniband/rxe0/ports/1/state", "4: ACTIVE");
  put("sys/class/infiniband/rxe0/ports/1/link_layer", "Ethernet");
  put("sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs/0", "eth0");
  put("sys/class/net/eth0/mtu", "1500");
  put("sys/module/rds_tcp/refcnt", "0");
  put("dev/infiniband/rdma_cm", "");
  const auto host = read_host(root);
  EXPECT_THAT(host.rdma_ports,
              ElementsAre(testing::FieldsAre("ib", "2", "INIT", "", "ib1", 0U),
                          testing::FieldsAre("rxe0", "1", "ACTIVE", "Ethernet", "eth0", 1500U)));
  EXPECT_THAT(host.kernel_modules, ElementsAre("rds_tcp"));
  EXPECT_TRUE(host.has_connection_manager);
}

TEST_F(doctor_machine, has_its_listeners_read) {
  put("proc/net/tcp", "   0: 0100007F:4001 0100007F:9C40 01 0\n   1: 00000000:0016 0:0000 0A 0");
  EXPECT_FALSE(has_tcp_listener(root, rds_tcp_port));
  put("proc/net/tcp6", "   0: 00000000000000000000000000000000:4001 0:0000 0A 0");
  EXPECT_TRUE(has_tcp_listener(root, rds_tcp_port));
}

TEST_F(doctor_machine, exempts_a_process_from_its_lock_limit_only_outside_a_user_namespace) {
  EXPECT_FALSE(read_limits(root));
  put("limits", "Max open files   1024   524288   files\nMax locked memory   64   65536   bytes");
  put("status", "CapEff:\t0000000000004000");
  put("uid_map", "   0   1000   1");
  EXPECT_EQ(read_limits(root)->descriptors, 524288U);
  EXPECT_EQ(read_limits(root)->locked_bytes, 65536U);
  put("uid_map", "   0   0   4294967295");
  EXPECT_EQ(read_limits(root)->locked_bytes, unlimited);
}

} // namespace
} // namespace rdsd::cli::doctor
