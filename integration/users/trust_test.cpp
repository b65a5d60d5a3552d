// Who may reach a daemon and its keepers, and which daemon a client believes.
#include "integration/users/users.hpp"

#include "api/control/admin.hpp"
#include "api/control/discovery.hpp"
#include "api/control/keeper_protocol.hpp"

#include <sys/stat.h>

namespace rdsd::harness {
namespace {

using trust = as_root;
namespace fs = std::filesystem;

void await_daemon_at(const fs::path& path) {
  wait_for("rdsd to answer", [&] { return bool{control::daemon_connection::open(path)}; });
}

void shut_down_at(const fs::path& path) {
  const daemon_choice choice{path};
  EXPECT_TRUE(control::shut_down());
}

TEST_F(trust, a_daemon_is_closed_to_other_users_whatever_the_umask) {
  const auto before = ::umask(0);
  const node home;
  ::umask(before);
  open_to_all(home.socket_path().parent_path());
  const auto got = as(bob, [&] { return control::daemon_connection::open(home.socket_path()); });
  EXPECT_TRUE(says(failure_of(got), EACCES, "cannot connect"));
}

TEST_F(trust, the_systems_daemon_is_open_to_all_users_whatever_the_umask) {
  const private_tmpfs run{"/run", "mode=755"};
  if (!run)
    GTEST_SKIP() << "this process cannot make a mount namespace";
  fs::create_directory("/run/rdsd");
  open_to_all("/run/rdsd");
  const child_process daemon{{program_path("rdsd"), "--socket", control::system_socket_path,
                              "--transport", "tcp", "--address",
                              to_string(fresh_loopback_address())},
                             {.prepare = [] { ::umask(077); }}};
  await_daemon_at(control::system_socket_path);
  const auto got = as(bob, [] {
    return control::ask_daemon(control::system_socket_path, {.what = control::verb::open});
  });
  EXPECT_EQ(failure_of(got).text, "");
  shut_down_at(control::system_socket_path);
}

TEST_F(trust, a_client_opens_no_socket_at_a_strangers_daemon_in_a_folder_like_tmp) {
  const shared_node squatter{{}, {.user = bob}};
  EXPECT_EQ(squatter.refusal_for(alice).code, 0);
  const auto folder = squatter.socket_path().parent_path();
  checked(::chown(folder.c_str(), 0, 0), "cannot take the folder");
  fs::permissions(folder, fs::perms{01777});
  EXPECT_TRUE(says(squatter.refusal_for(alice), EACCES, "it is run by user 61002"));
  EXPECT_EQ(squatter.refusal_for(bob).code, 0);
}

TEST_F(trust, a_socket_is_not_shown_to_another_users_daemon) {
  const shared_node home;
  const shared_node other{{}, {.user = bob}};
  const auto hers = home.open_as(alice);
  const auto got = other.connect_as(alice).ask({.what = control::verb::share_channel}, hers.fd());
  EXPECT_TRUE(says(failure_of(got), EACCES, "the socket is from another's"));
}

TEST_F(trust, a_keeper_gives_another_user_nothing_even_if_its_folder_is_open) {
  const shared_node home;
  const auto hers = home.open_as(alice);
  const auto folder = control::keeper::folder_of(home.socket_path());
  open_to_all(folder);
  for (const auto& each : fs::directory_iterator{folder})
    fs::permissions(each, fs::perms::all);
  const auto found = as(bob, [&] {
    return control::keeper::connect_all(home.socket_path(), std::chrono::seconds{20});
  });
  ASSERT_EQ(found.size(), 1U);
  ASSERT_TRUE(found[0].connection);
  control::keeper::tell(found[0].connection.get(), {control::keeper::verb::hand_over});
  control::descriptors attached;
  EXPECT_EQ(failure_of(control::keeper::hear(found[0].connection.get(), attached, 0)).code, EPIPE);
  exchange(hers, hers);
}

TEST_F(trust, a_keepers_pid_is_the_one_that_its_daemon_can_see) {
  if (run({"unshare", "--pid", "--fork", "true"}).status != 0)
    GTEST_SKIP() << "this process cannot make a pid namespace";
  node home;
  const client kept{home};
  const auto keepers = home.keepers();
  home.restart();
  EXPECT_EQ(home.keepers(), keepers);
  home.stop();
  const child_process inside{{"unshare", "--pid", "--fork", "--kill-child", program_path("rdsd"),
                              "--socket", home.socket_path(), "--transport", "tcp", "--address",
                              to_string(home.address())}};
  await_daemon_at(home.socket_path());
  EXPECT_EQ(home.keepers(), std::vector<pid_t>{0});
  exchange(kept, kept);
  shut_down_at(home.socket_path());
}

TEST(keepers_folder, looking_for_keepers_removes_nothing_else) {
  const scratch_folder scratch;
  const auto file = scratch.path() / "real.keepers" / "precious";
  fs::create_directory(file.parent_path());
  write_file(file, "no socket");
  fs::create_directory_symlink(file.parent_path(), scratch.path() / "linked.keepers");
  for (const char* name : {"real", "linked"})
    EXPECT_FALSE(control::keeper::is_present(scratch.path() / name));
  EXPECT_TRUE(fs::exists(file));
}

TEST(node_end, its_public_name_does_not_follow_from_the_sockets_id) {
  const node home;
  const client socket{home};
  sockaddr_un name{};
  socklen_t length = sizeof name;
  checked(::getpeername(socket.fd(), reinterpret_cast<sockaddr*>(&name), &length), "no name");
  const std::string text{name.sun_path, sizeof name.sun_path};
  EXPECT_NE(text.find("rdsd:"), std::string::npos);
  EXPECT_EQ(text.find(std::to_string(socket.option<std::uint64_t>(SOL_RDS, RDSD_SOCKET_ID))),
            std::string::npos);
}

} // namespace
} // namespace rdsd::harness
