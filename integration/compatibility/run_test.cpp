// `rdsctl run`, and what the shim does beyond what can be compared with a kernel.
#include "integration/harness/client.hpp"
#include "integration/harness/cluster.hpp"
#include "integration/harness/programs.hpp"

#include <gmock/gmock.h>

namespace rdsd::harness {
namespace {

using testing::HasSubstr;

/// With `s` bound on the node, and `ADDRESS` and `PEER` for that address and another.
words python(const std::string& script, const ip_address& own, const ip_address& peer) {
  const std::string start = "import os, signal, socket, sys\n"
                            "ADDRESS, PEER = sys.argv[1:]\n"
                            "s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)\n"
                            "s.bind((ADDRESS, 4000))\n";
  return {"/usr/bin/python3", "-c", start + script, to_string(own), to_string(peer)};
}

class shim : public testing::Test {
protected:
  shim() {
    options.environment.merge(preload_environment());
    options.environment["ASAN_OPTIONS"] = "detect_leaks=0";
  }

  static words under_shim(words command) {
    command.insert(command.begin(), {program_path("rdsctl"), "run", "--"});
    return command;
  }
  int status_of(const words& command) const { return run(under_shim(command), options).status; }

  node home;
  child_options options{.environment = home.client_environment()};
};

TEST_F(shim, the_program_has_its_own_arguments_input_output_and_exit_status) {
  options.input = "in\n";
  const auto ended =
      run(under_shim({"sh", "-c", R"(cat; echo "$0|$1"; exit 42)", "--help", "a b"}), options);
  EXPECT_EQ(ended.status, 42);
  EXPECT_EQ(ended.output, "in\n--help|a b\n");
  EXPECT_EQ(ended.errors, "");
  EXPECT_EQ(status_of({"sh", "-c", "kill -TERM $$"}), 128 + SIGTERM);
}

TEST_F(shim, each_failure_to_start_has_its_own_status) {
  EXPECT_EQ(status_of({}), 2);
  EXPECT_EQ(status_of({"rdsd-has-no-such-program"}), 127);
  EXPECT_EQ(status_of({FOLDER "/kernel.txt"}), 126);
  home.lose_state();
  const auto ended = run(under_shim({"echo", "ran"}), options);
  EXPECT_EQ(ended.status, 125);
  EXPECT_EQ(ended.output, "");
  EXPECT_THAT(ended.errors, HasSubstr(home.socket_path().string()));
}

TEST_F(shim, a_program_without_rds_has_only_its_own_descriptors_and_no_more_threads) {
  const words list{"sh", "-c", "ls /proc/self/fd; ls /proc/self/task | wc -l"};
  EXPECT_EQ(run(under_shim(list), options).output, run(list, options).output);
}

TEST_F(shim, other_sockets_work_beside_an_rds_one_even_while_the_daemon_is_frozen) {
  child_process program{under_shim(python(R"(
os.kill(os.getpid(), signal.SIGSTOP)
with socket.create_server((ADDRESS, 0)) as server:
    near = socket.create_connection(server.getsockname())
    far = server.accept()[0].dup()
    os.write(near.fileno(), b"stream")
    near.shutdown(socket.SHUT_WR)
    print(far.makefile().read(), far.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE))
)",
                                          home.address(), {})),
                        options};
  program.await_pause();
  home.process().pause();
  program.resume();
  EXPECT_EQ(program.wait(), 0);
  home.process().resume();
  EXPECT_EQ(program.output(), "stream 1\n");
}

TEST_F(shim, a_send_outlives_a_program_that_exits_before_the_peer_is_up) {
  node late{{.started = false}};
  EXPECT_EQ(status_of(python("s.sendto(b'last words', (PEER, 4001)); s.close()", home.address(),
                             late.address())),
            0);
  const auto got = start_with_port(late, 4001, home).receive();
  EXPECT_EQ(got.payload, "last words");
  EXPECT_EQ(got.from, home.at(4000));
}

TEST_F(shim, a_call_that_needs_the_daemon_fails_once_its_path_is_out_of_reach) {
  const auto folder = home.socket_path().parent_path();
  child_process program{under_shim(python(R"(
t = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
os.kill(os.getpid(), signal.SIGSTOP)
t.bind((ADDRESS, 4001))
)",
                                          home.address(), {})),
                        options};
  program.await_pause();
  std::filesystem::rename(folder, folder.string() + ".moved");
  program.resume();
  EXPECT_EQ(program.wait(), 1);
  std::filesystem::rename(folder.string() + ".moved", folder);
  EXPECT_THAT(program.errors(), HasSubstr("Network is down"));
}

TEST_F(shim, a_waiting_program_outlives_a_killed_daemon) {
  child_process program{under_shim(python(R"(
print("bound", flush=True)
data, sender = s.recvfrom(100)
s.sendto(data + str(s.getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN)).encode(), sender)
)",
                                          home.address(), {})),
                        options};
  wait_for("the program to bind", [&] { return !program.output().empty(); });
  home.restart();
  const client asker{home};
  asker.send(home.at(4000), "family ");
  EXPECT_EQ(asker.receive().payload, "family 21");
  EXPECT_EQ(program.wait(), 0);
}

} // namespace
} // namespace rdsd::harness
