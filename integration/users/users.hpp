#pragma once

#include "api/channel/mapping.hpp"
#include "api/control/daemon_connection.hpp"
#include "integration/harness/traffic.hpp"
#include "integration/harness/verdict.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

/// Tests in which root plays several users. None of these needs an account.
namespace rdsd::harness {

inline constexpr uid_t alice = 61001;
inline constexpr uid_t bob = 61002;
inline constexpr uid_t service = 61003;

class as_root : public testing::Test {
protected:
  void SetUp() override {
    if (::geteuid() != 0 || child_process{"user probe", [] { become(alice); }}.wait() != 0)
      GTEST_SKIP() << "only root can act as other users";
  }
};

/// Returns what `act` does while this process has `user`'s credentials.
template <class Action>
auto as(uid_t user, Action act) {
  struct back_to_root {
    ~back_to_root() {
      std::ignore = ::seteuid(0);
      ::prctl(PR_SET_DUMPABLE, 1); // LeakSanitizer needs it.
    }
  };
  checked(::seteuid(user), "cannot change the user");
  const back_to_root afterwards;
  return act();
}

inline void open_to_all(const std::filesystem::path& path) {
  std::filesystem::permissions(path, std::filesystem::perms{0755});
}

/// A node that every user can be a client of.
class shared_node : public node {
public:
  explicit shared_node(std::vector<std::string> flags = {}, node_options options = {})
      : node(with_flags(std::move(options), std::move(flags))) {
    open_to_all(socket_path().parent_path());
  }

  client open_as(uid_t user, std::uint16_t port = 0) const {
    return as(user, [&] { return client{*this, port}; });
  }
  /// Why `user` cannot open a socket. The code is 0 if it can.
  failure refusal_for(uid_t user) const {
    const daemon_choice choice{socket_path()};
    return as(user, [] {
      const int fd = rds_socket(AF_RDS, SOCK_SEQPACKET, 0);
      const failure why = fd < 0 ? failure{errno, rds_last_error()} : failure{};
      const client closed{fd};
      return why;
    });
  }
  control::daemon_connection connect_as(uid_t user) const {
    return as(user, [&] { return value_of(control::daemon_connection::open(socket_path())); });
  }
  /// A field of the user's row in the status.
  std::uint64_t held_by(uid_t user, const std::string& field) const {
    const auto now = status();
    for (const auto& row : now.at("users"))
      if (row.at("uid") == user)
        return row.at(field);
    return 0;
  }
  /// The socket's channel, as any holder of its descriptor can have it.
  std::shared_ptr<channel::mapping> channel_of(const client& socket) const {
    const auto got = value_of(
        control::ask_daemon(socket_path(), {.what = control::verb::share_channel}, socket.fd()));
    return value_of(channel::mapping::open(got.attached[0].get()));
  }

private:
  static node_options with_flags(node_options options, std::vector<std::string> flags) {
    options.flags = std::move(flags);
    options.flags.insert(options.flags.end(), {"--socket-mode", "666"});
    return options;
  }
};

/// While it lives, this process and those that it starts see an empty tmpfs at `place`.
class private_tmpfs {
public:
  private_tmpfs(std::string place, const char* options) : place_(std::move(place)) {
    is_mounted_ = ::unshare(CLONE_NEWNS) == 0 &&
                  ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                  ::mount("tmpfs", place_.c_str(), "tmpfs", 0, options) == 0;
  }
  private_tmpfs(const private_tmpfs&) = delete;
  private_tmpfs& operator=(const private_tmpfs&) = delete;
  ~private_tmpfs() {
    if (is_mounted_)
      ::umount2(place_.c_str(), MNT_DETACH);
  }

  explicit operator bool() const { return is_mounted_; }

private:
  std::string place_;
  bool is_mounted_ = false;
};

inline testing::AssertionResult says(const failure& why, int code, std::string_view words) {
  if (why.code == code && why.text.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "error " << why.code << ": " << why.text;
}

template <class T>
failure failure_of(const result<T>& got) {
  return got ? failure{} : got.error();
}

/// For a call of `client` that returns 0 or an errno value.
inline failure failure_of(int error) {
  return {error, error == 0 ? "" : rds_last_error()};
}

/// Throws unless a datagram gets from one to the other.
inline void exchange(const client& sender, const client& receiver) {
  sender.send(receiver.name(), "still served");
  if (receiver.receive().payload != "still served" || sender.flush_to(receiver.name()) != 0)
    throw std::runtime_error{"a datagram did not get through"};
}

} // namespace rdsd::harness
