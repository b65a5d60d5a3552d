// Daemons and clients without root, as in a container with a small /dev/shm.
#include "integration/users/users.hpp"

namespace rdsd::harness {
namespace {

using unprivileged = as_root;

TEST_F(unprivileged, buffers_beyond_a_64_mib_dev_shm_fill_up_and_outlive_both_daemons) {
  const private_tmpfs shm{"/dev/shm", "size=64m,mode=1777"};
  if (!shm)
    GTEST_SKIP() << "this process cannot make a mount namespace";
  node near{{.user = alice}};
  node far{{.user = alice}};
  constexpr std::size_t per_port = 3;
  child_process program{"unprivileged client", [&] {
                          become(alice);
                          const std::array senders{client{near}, client{near}};
                          const std::array receivers{client{far}, client{far}};
                          const auto payload = [](std::size_t number) {
                            // NOLINTNEXTLINE(bugprone-string-constructor): the largest datagram.
                            return std::string(RDSD_MAX_DATAGRAM, static_cast<char>('a' + number));
                          };
                          for (std::size_t port = 0; port < receivers.size(); ++port) {
                            senders[port].set_option(SOL_SOCKET, SO_SNDBUF, RDSD_MAX_BUFFER);
                            receivers[port].set_option(SOL_SOCKET, SO_RCVBUF, RDSD_MAX_BUFFER);
                            for (std::size_t i = 0; i < per_port; ++i)
                              senders[port].send(receivers[port].name(),
                                                 payload(port * per_port + i));
                            checked(-senders[port].flush(), "cannot flush");
                          }
                          ::raise(SIGSTOP);
                          for (std::size_t port = 0; port < receivers.size(); ++port) {
                            for (std::size_t i = 0; i < per_port; ++i)
                              if (receivers[port].receive().payload != payload(port * per_port + i))
                                throw std::runtime_error{"a datagram is damaged"};
                            exchange(senders[port], receivers[port]);
                          }
                          exchange(client{far}, senders[0]);
                        }};
  program.await_pause();
  EXPECT_EQ(far.total("sockets", "unread_bytes"), 2 * per_port * RDSD_MAX_DATAGRAM);
  const auto shm_space = std::filesystem::space("/dev/shm");
  EXPECT_EQ(shm_space.capacity, 64U << 20);
  EXPECT_EQ(shm_space.free, shm_space.capacity);

  near.restart(SIGTERM);
  far.restart(SIGKILL);
  for (const pid_t each : {far.process().pid(), far.keepers().at(0), program.pid()})
    EXPECT_NE(read_file("/proc/" + std::to_string(each) + "/status").find("Uid:\t61001\t61001"),
              std::string::npos);
  program.resume();
  EXPECT_EQ(program.wait(), 0);
}

} // namespace
} // namespace rdsd::harness
