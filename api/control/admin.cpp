#include "api/control/admin.hpp"

#include "api/control/daemon_connection.hpp"

namespace rdsd::control {
namespace {

/// An operator would rather hear that the daemon hangs than hang with it.
constexpr std::chrono::seconds patience{20};

result<answer> ask(const request& question) {
  const auto daemon = daemon_connection::open({}, patience);
  return daemon ? daemon->ask(question) : daemon.error();
}

} // namespace

result<> check_daemon() {
  const auto daemon = daemon_connection::open({}, patience);
  return daemon ? result<>{} : daemon.error();
}

result<std::string> fetch_status() {
  const auto got = ask({.what = verb::status});
  if (!got)
    return got.error();
  std::string json(got->content.count, '\0');
  for (std::size_t done = 0; done < json.size();) {
    const auto more =
        pread(got->attached[0].get(), &json[done], json.size() - done, static_cast<off_t>(done));
    if (more <= 0)
      return system_failure("cannot read the status", more == 0 ? EIO : errno);
    done += static_cast<std::size_t>(more);
  }
  return json;
}

result<std::uint32_t> reset_links(const std::optional<ip_address>& peer) {
  const auto got = ask({.what = verb::reset_links, .address = peer.value_or(ip_address{})});
  if (!got)
    return got.error();
  return got->content.count;
}

} // namespace rdsd::control
