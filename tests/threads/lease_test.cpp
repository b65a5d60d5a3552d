// Closing a descriptor while other threads use it.
#include "api/client/lease.hpp"

#include <gtest/gtest.h>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

namespace rdsd::client {
namespace {

/// A socket that no node serves.
int install_one() {
  const int fd = ::socket(AF_UNIX, SOCK_STREAM, 0);
  EXPECT_TRUE(install_socket(
      std::make_unique<client_socket>(fd, channel::mapping::create()->first, nullptr), true));
  return fd;
}

bool is_open(int fd) {
  return fcntl(fd, F_GETFD) >= 0;
}

TEST(socket_lease, the_last_one_closes_a_retired_socket_even_within_another) {
  const int outer_fd = install_one();
  const int inner_fd = install_one();
  {
    const socket_lease outer{outer_fd};
    {
      const socket_lease inner{inner_fd};
      std::thread{[&] { EXPECT_TRUE(retire_socket(outer_fd) && retire_socket(inner_fd)); }}.join();
      EXPECT_FALSE(socket_lease{inner_fd});
      EXPECT_FALSE(retire_socket(inner_fd).value());
      EXPECT_TRUE(is_open(inner_fd));
    }
    EXPECT_FALSE(is_open(inner_fd));
    EXPECT_TRUE(is_open(outer_fd));
  }
  EXPECT_FALSE(is_open(outer_fd));
}

void close_sockets_in_use() {
  for (int round = 0; round < 300; ++round) {
    const int fd = install_one();
    std::atomic<int> uses{0};
    const auto use = [&] {
      while (const socket_lease lease{fd}) {
        ASSERT_EQ(lease->state().closing, 0U);
        if (++uses % 64 == 0)
          std::this_thread::yield();
      }
    };
    {
      const std::array users{std::jthread{use}, std::jthread{use}};
      while (uses <= round)
        std::this_thread::yield();
      EXPECT_TRUE(retire_socket(fd).value());
    }
    ASSERT_FALSE(is_open(fd));
  }
}

TEST(socket_lease, a_socket_is_neither_closed_under_its_users_nor_left_open) {
  close_sockets_in_use();
}

/// Makes this process's calls of membarrier fail, as an old kernel's would.
void do_without_membarrier() {
  std::array<sock_filter, 4> steps{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_membarrier},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{steps.size(), steps.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

TEST(socket_lease, the_same_holds_without_membarrier) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // A fresh process, which has not asked for it.
  EXPECT_EXIT((do_without_membarrier(), close_sockets_in_use(), _exit(HasFailure() ? 1 : 0)),
              testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace rdsd::client
