// Starting from a file, and checking and printing one.
#include "integration/config/configured.hpp"
#include "integration/embedded/embedded.hpp"

#include <sys/stat.h>

namespace rdsd::harness {
namespace {

finished_process inspect(const std::string& path, const std::string& how = "--check-config") {
  return run(built({"rdsd", "--config", path, how}));
}

TEST(configuration_file, is_all_that_a_daemon_needs_and_its_paths_lie_beside_it) {
  const key_file keys;
  const auto address = fresh_loopback_address();
  const config_file file{
      "\xEF\xBB\xBF# node\r\n" + line_for("Address", address) +
      "socket = a.sock\r\nkey-file = a.key\r\nTRANSPORT = TCP\r\nthreads = 3\r\n"};
  std::filesystem::copy(keys.path(), file.folder() / "a.key");
  child_process daemon{built({"rdsd", "--config", file.path(), "--threads", "2"})};
  const daemon_choice choice{file.folder() / "a.sock"};
  wait_for("rdsd to answer", [] { return bool{control::check_daemon()}; });
  const auto status = nlohmann::json::parse(value_of(control::fetch_status()));
  EXPECT_TRUE(control::shut_down());
  EXPECT_EQ(status.at("node").at("addresses").at(0), to_string(address));
  EXPECT_EQ(status.at("node").at("key_required"), true);
  EXPECT_EQ(status.at("node").at("threads"), 2);
  EXPECT_EQ(status.at("configuration").at("file"), file.path());
  EXPECT_EQ(daemon.wait(), 0);
}

TEST(configuration_file, that_is_wrong_or_cannot_be_read_gets_one_line) {
  const config_file wrong{"\nlisten-prot = 7\n"};
  const config_file huge{std::string(1U << 20, '\n')};
  const config_file cut_short;
  write_file(cut_short.path(), "");
  const config_file keyless{"key-file = absent"};
  const config_file far_socket{"socket = " + std::string(120, 'x')};
  const std::string pipe = wrong.folder() / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {wrong.path(), 2, wrong.path() + ":2: there is no setting 'listen-prot'; did you mean"},
      {huge.path(), 1, "it is larger than 1 MiB"},
      {cut_short.path(), 1, "it is empty"},
      {wrong.path() + ".absent", 1, "No such file"},
      {wrong.folder(), 1, "it is not a regular file"},
      {pipe, 1, "it is not a regular file"},
      {keyless.path(), 1, "cannot use the key file"},
      {far_socket.path(), 1, "is longer than"}};
  for (const auto& [path, status, cause] : cases) {
    const auto ended = inspect(path);
    EXPECT_EQ(ended.status, status) << cause;
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, HasSubstr(cause));
    EXPECT_EQ(count_in(ended.errors, "\n"), 1U);
  }
}

TEST(configuration_file, is_checked_without_disturbing_the_daemon_that_it_describes) {
  const node running;
  const config_file file{line_for("address", running.address()) +
                         "socket = " + running.socket_path().string()};
  const auto ended = inspect(file.path());
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.output, "the settings are valid\n");
  warm_up(client{running}, client{running});
  file.write("socket = new.sock");
  EXPECT_EQ(inspect(file.path()).status, 0);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{file.folder()}, {}), 1);
}

TEST(configuration_file, is_printed_so_that_it_reads_back_from_anywhere_and_shows_no_key) {
  const key_file keys;
  const config_file file{"socket = a.sock\ncpus = 0-2\nprobe-timeout = 3000\n" + line_for(keys)};
  const auto printed =
      output_of(built({"rdsd", "--config", file.path(), "--print-config", "--check-config",
                       "--allow-peer", "127.0.0.0/8", "--key-optional"}));
  EXPECT_THAT(printed, HasSubstr("\nsocket = " + (file.folder() / "a.sock").string() + "\n"));
  EXPECT_THAT(printed, HasSubstr("\nallow-peer = 127.0.0.0/8\n"));
  EXPECT_THAT(printed, HasSubstr("\n# peer-timeout = 6000\n"));
  EXPECT_EQ(count_in(printed, read_file(keys.path()).substr(0, 16)), 0U);
  EXPECT_EQ(inspect(config_file{printed}.path(), "--print-config").output, printed);
}

TEST(configuration_file, serves_an_embedded_node_which_reloads_it_on_request) {
  const config_file file{"socket = a.sock\nuser-sockets = 1"};
  const embedded inside{0, {"--config", file.path()}};
  const auto first = inside.bind();
  EXPECT_EQ(error_of(rds_node_socket(inside.get(), 0)), EDQUOT);
  file.write("socket = a.sock\nuser-sockets = 2");
  reload_at(file.folder() / "a.sock");
  warm_up(first, inside.bind());
}

TEST(configuration_file, that_is_wrong_starts_no_embedded_node) {
  const auto refusal = [](const words& options) -> std::string {
    try {
      const embedded inside{0, options};
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  EXPECT_THAT(refusal({"--config", config_file{"threads = 0"}.path()}), HasSubstr(":1: threads"));
  EXPECT_THAT(refusal({"--config", config_file{"on-demand = 1"}.path()}), HasSubstr("the daemon"));
  EXPECT_THAT(refusal({"--print-config"}), HasSubstr("only for the daemon"));
}

} // namespace
} // namespace rdsd::harness
