// The installed programs, and the examples built against the installed library.
#include "integration/tools/support.hpp"

namespace rdsd::harness {
namespace {

namespace fs = std::filesystem;

class installed : public testing::Test {
protected:
  void SetUp() override {
    succeed({CMAKE_PROGRAM, "--install", BUILD_FOLDER, "--prefix", folder.path() / "first"});
    fs::rename(folder.path() / "first", prefix);
  }

  /// Returns the output.
  std::string succeed(const words& command) const {
    child_process child{command, options};
    // A compiler on a busy machine takes longer than anything of ours.
    if (child.wait(10 * patience()) != 0)
      throw std::runtime_error{command.front() + " failed"};
    return child.output();
  }

  const scratch_folder folder;
  const fs::path prefix = folder.path() / "moved";
  /// A sanitized library needs a sanitized program.
  const std::string flags = sizeof SANITIZERS > 1 ? "-fsanitize=" SANITIZERS : "";
  child_options options{.environment = {{"LD_LIBRARY_PATH", std::nullopt},
                                        {"PKG_CONFIG_PATH", prefix / LIBRARY_FOLDER / "pkgconfig"},
                                        {"CC", C_COMPILER},
                                        {"CXX", CXX_COMPILER},
                                        {"CFLAGS", flags},
                                        {"CXXFLAGS", flags}}};
};

TEST_F(installed, the_programs_run_from_any_prefix) {
  for (const char* name : {"rdsd", "rds-send", "rds-recv", "rdsctl"})
    EXPECT_THAT(succeed({prefix / "bin" / name, "--version"}), testing::StartsWith(name));
  EXPECT_THAT(succeed({"ldd", prefix / "bin/rds-send"}), HasSubstr("=> " + prefix.string()));
  EXPECT_THAT(succeed({"ldd", prefix / LIBRARY_FOLDER / "librdsd.so"}),
              Not(testing::ContainsRegex("libcaf|libboost|libibverbs|librdmacm|libmicrohttpd")));
  EXPECT_THAT(succeed({"ldd", prefix / LIBRARY_FOLDER / "librdsd-embedded.so"}),
              Not(HasSubstr("libmicrohttpd")));
}

TEST_F(installed, the_shim_is_found_under_any_prefix_even_one_with_a_space) {
  const node home;
  options.environment.merge(home.client_environment());
  options.environment.merge(preload_environment());
  const auto spaced = folder.path() / "with space";
  fs::rename(prefix, spaced);
  const auto maps = succeed({spaced / "bin/rdsctl", "run", "--", "cat", "/proc/self/maps"});
  EXPECT_THAT(maps, HasSubstr(spaced / LIBRARY_FOLDER / "librdsd-preload.so"));
  EXPECT_THAT(maps, HasSubstr(spaced / LIBRARY_FOLDER / "librdsd.so"));
}

TEST_F(installed, the_c_example_builds_with_pkg_config) {
  const std::string hello = folder.path() / "hello";
  const char* script = R"($CC $CFLAGS -std=c99 -Wall -Wextra -Wpedantic -Werror "$0" -o "$1" \
                            $(pkg-config --cflags --libs rdsd))";
  succeed({"sh", "-c", script, fs::path{EXAMPLES_FOLDER} / "hello.c", hello});

  // The example's addresses are fixed, so its node must not meet any other.
  if (!private_network::is_available())
    GTEST_SKIP() << "this user may not make a network namespace";
  const private_network network;
  const node home{
      {.addresses = {address_of("127.0.0.1"), address_of("127.0.0.2")}, .network = &network}};
  options.environment.merge(home.client_environment());
  EXPECT_EQ(run({hello}, options).status, 1);
  const client receiver{home, endpoint{address_of("127.0.0.2"), 4000}};
  EXPECT_EQ(succeed({hello}), "acknowledged\n");
  EXPECT_EQ(receiver.receive().payload, "hello");
}

TEST_F(installed, the_embedded_example_builds_with_pkg_config_and_needs_no_daemon) {
  const std::string example = folder.path() / "embedded";
  const char* script = R"($CC $CFLAGS -std=c99 -Wall -Wextra -Wpedantic -Werror "$0" -o "$1" \
                            $(pkg-config --cflags --libs rdsd-embedded))";
  succeed({"sh", "-c", script, fs::path{EXAMPLES_FOLDER} / "embedded.c", example});
  EXPECT_EQ(
      succeed({example, to_string(fresh_loopback_address()), to_string(fresh_loopback_address())}),
      "hello\n");
}

TEST_F(installed, the_simulated_test_builds_with_pkg_config_and_passes) {
  const std::string example = folder.path() / "failover";
  const char* script = R"($CXX $CXXFLAGS -std=c++20 "$0" -o "$1" \
                            $(pkg-config --cflags --libs rdsd-testing))";
  succeed({"sh", "-c", script, fs::path{EXAMPLES_FOLDER} / "failover_test.cpp", example});
  EXPECT_EQ(run({example}, options).status, 0);
}

TEST_F(installed, the_cpp_example_builds_with_find_package) {
  const fs::path build = folder.path() / "build";
  succeed({CMAKE_PROGRAM, "-S", EXAMPLES_FOLDER, "-B", build, "-G", CMAKE_GENERATOR,
           "-DCMAKE_PREFIX_PATH=" + prefix.string()});
  succeed({CMAKE_PROGRAM, "--build", build, "--target", "rds-relay"});

  const node home;
  const client receiver{home};
  options.environment.merge(home.client_environment());
  child_process relay{
      {build / "rds-relay", to_string(home.at(4000)), to_string(receiver.name()), "1"}, options};
  wait_for("the relay to take a datagram", [&] {
    receiver.send(home.at(4000), "entry");
    return receiver.flush() == 0;
  });
  EXPECT_EQ(receiver.receive().payload, to_string(receiver.name()) + " entry");
  EXPECT_EQ(relay.wait(), 0);
}

} // namespace
} // namespace rdsd::harness
