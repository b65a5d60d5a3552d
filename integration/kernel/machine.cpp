#include "integration/kernel/machine.hpp"

#include "integration/harness/verdict.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

namespace rdsd::harness {

bool is_beside_rdsd() {
  return variable("RDSD_TEST_SIDE").value() == "rdsd";
}

std::string kernel_transport() {
  return variable("RDSD_TEST_TRANSPORT").value();
}

void shell(const std::string& command) {
  output_of({"sh", "-ec", command});
}

void unload_module(const std::string& name) {
  wait_for(name + " to be unloaded", [&] {
    return ::syscall(SYS_delete_module, name.c_str(), O_NONBLOCK) == 0 || errno == ENOENT;
  });
}

void unload_kernel_rds() {
  for (const char* each : {"rds_tcp", "rds_rdma", "rds"})
    unload_module(each);
}

void restart_kernel_rds() {
  unload_kernel_rds();
  shell("exec modprobe rds_" + kernel_transport());
}

void reset_kernel_tcp_links() {
  write_file("/proc/sys/net/rds/tcp/rds_tcp_sndbuf", "262144"); // So that the new size applies.
}

void show_kernel_log() noexcept {
  try {
    // A child prints its output as it ends, in a failing test.
    std::ignore = run(
        {"sh", "-c", "echo w >/proc/sysrq-trigger; dmesg --notime | uniq --count | tail -n 60"});
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

partner::partner() {
  const endpoint place{address_of("192.0.2.2"), 7000};
  if (is_beside_rdsd()) {
    wait_for("the kernel's side", [&] {
      line_ = tcp_connect(address_of("192.0.2.1"), place);
      return bool{line_};
    });
    return;
  }
  static const auto listener = tcp_listen(place);
  if (!polls(listener.get(), POLLIN))
    throw std::runtime_error{"timed out waiting for rdsd's side"};
  line_ = unique_fd{
      checked(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "cannot accept")};
}

std::uint64_t partner::swap(std::uint64_t value) const {
  // The other may use up its own patience first, and then knows more of the cause.
  if (::send(line_.get(), &value, sizeof value, MSG_NOSIGNAL) < 0 ||
      !polls(line_.get(), POLLIN, 2 * patience()) ||
      ::recv(line_.get(), &value, sizeof value, MSG_WAITALL) != sizeof value)
    throw std::runtime_error{"the other side has failed"};
  return value;
}

void partner::await(std::string_view what, const std::function<bool()>& condition) const {
  wait_for(what, [&] {
    if (condition())
      return true;
    if (polls(line_.get(), POLLRDHUP, {}))
      throw std::runtime_error{"the other side failed during the wait for " + std::string{what}};
    return false;
  });
}

test_route::test_route(placement where) {
  const std::string prefix = where.is_v6 ? "2001:db8::" : "198.18.0.";
  own_ = address_of(prefix + (where.rdsd_is_lower ? '1' : '3'));
  other_ = address_of(prefix + '2');
  if (!is_beside_rdsd())
    std::swap(own_, other_);
}

test_route::~test_route() {
  try {
    if (is_cut_)
      heal();
  } catch (const std::exception& error) {
    record_failure(error.what());
  }
}

void test_route::cut() {
  is_cut_ = true;
  shell(
      fmt::format("ip neighbour replace {} lladdr 02:00:00:00:00:01 dev eth0", to_string(other_)));
}

void test_route::heal() {
  is_cut_ = false;
  shell(fmt::format("ip neighbour delete {} dev eth0", to_string(other_)));
}

} // namespace rdsd::harness
