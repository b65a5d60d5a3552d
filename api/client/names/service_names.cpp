// Registering service names, and looking them up.
#include "api/base/uncancellable.hpp"
#include "api/client/entry.hpp"
#include "api/client/names/name_askers.hpp"

#include <rdsd/endpoint.hpp>

#include <algorithm>

using namespace rdsd;
using namespace rdsd::client;

namespace {

static_assert(RDSD_MAX_NAME == max_name_bytes && RDSD_MAX_METADATA == max_metadata_bytes &&
              RDSD_MAX_REDIRECTS == control::max_redirects);
static_assert(sizeof rds_service::class_name > max_answered_class_bytes);

int fail_to(std::string_view action, std::string_view name, const failure& why) {
  // What is no name is not quoted: it may be anything.
  const auto object = canonical_name(name) ? " " + std::string{name} : std::string{" a name"};
  return fail(why.code, "cannot " + std::string{action} + object + ": " + why.text);
}

result<name_registration> registration_from(const char* name, const rds_name_options& options) {
  if ((options.flags & ~std::uint32_t{RDSD_NAME_NOT_READY | RDSD_NAME_TAKE_OVER}) != 0 ||
      std::ranges::any_of(options.reserved, [](auto each) { return each != 0; }))
    return failure{EINVAL, "the options have a flag or a field that this library does not know"};
  if (options.metadata_size > max_metadata_bytes)
    return failure{EMSGSIZE, "the metadata has " + std::to_string(options.metadata_size) +
                                 " bytes, and the most is " + std::to_string(max_metadata_bytes)};
  if (options.metadata_size != 0 && !is_plausible(options.metadata))
    return failure{EFAULT, "there is no metadata"};
  name_registration wish{name, (options.flags & RDSD_NAME_NOT_READY) == 0,
                         (options.flags & RDSD_NAME_TAKE_OVER) != 0};
  if (options.metadata_size != 0)
    wish.metadata.assign(static_cast<const char*>(options.metadata), options.metadata_size);
  if (options.redirect_name != nullptr || options.redirect_host != nullptr) {
    const auto host = options.redirect_host == nullptr
                          ? endpoint{}
                          : endpoint::from(options.redirect_host, options.redirect_host_length);
    if (!host)
      return failure{EINVAL, "the redirect's address is not IPv4 or IPv6, or is cut off"};
    wish.redirect = name_redirect{host->address,
                                  options.redirect_name != nullptr ? options.redirect_name : name};
  }
  return check_registration(std::move(wish));
}

/// The status that the caller is given, and the error that goes with it.
std::pair<std::uint32_t, failure> verdict_on(const control::name_finding& found, bool follows) {
  const auto host = to_string(found.host);
  const auto& answer = found.answer;
  const auto it = found.redirects == 0 ? std::string{"it"} : "its redirect, " + found.name + ",";
  switch (answer.status) {
  case name_status::found:
    return {RDSD_SERVICE_FOUND, {}};
  case name_status::unknown:
    return {RDSD_SERVICE_UNKNOWN, {ENOENT, it + " is unknown at " + host}};
  case name_status::refused:
    return {RDSD_SERVICE_REFUSED,
            {ECONNREFUSED, host + " refused: " + std::string{describe(answer.refusal)}}};
  case name_status::not_ready:
    return {RDSD_SERVICE_NOT_READY, {EAGAIN, it + " is not ready at " + host}};
  case name_status::redirected:
    if (follows)
      return {RDSD_SERVICE_REDIRECTED,
              {ELOOP, "it is still redirected after " + std::to_string(found.redirects) + " hops"}};
    return {RDSD_SERVICE_REDIRECTED,
            {EREMOTE, "it is redirected to " + answer.redirect.name + " at " +
                          to_string(answer.redirect.host)}};
  case name_status::wrong_version:
    break;
  }
  return {RDSD_SERVICE_WRONG_VERSION,
          {EPROTONOSUPPORT, host + " has another version of the name service"}};
}

void describe_finding(const control::name_finding& found, rds_service& service) {
  const auto& answer = found.answer;
  const bool redirects = answer.status == name_status::redirected;
  const auto where = answer.names_a_socket()
                         ? answer.where
                         : endpoint{redirects ? answer.redirect.host : found.host};
  service.address_length = sizeof service.address;
  write_name(where, &service.address, &service.address_length);
  (redirects ? answer.redirect.name : found.name).copy(service.name, RDSD_MAX_NAME);
  service.redirects = found.redirects;
  service.socket_id = static_cast<std::uint64_t>(answer.socket);
  service.partition = answer.member.partition();
  service.limited = answer.member.is_limited() ? 1 : 0;
  service.traffic_class = answer.traffic_class;
  answer.class_name.copy(service.class_name, max_answered_class_bytes);
  service.metadata_size = static_cast<std::uint32_t>(answer.metadata.size());
  std::ranges::copy(answer.metadata, service.metadata);
}

result<std::vector<ip_address>> addresses_of(const char* host) try {
  if (control::is_simulated() && !ip_address::parse(host))
    return failure{EHOSTUNREACH, "a simulated cluster has no DNS, so its hosts must be numeric"};
  std::vector<ip_address> addresses;
  for (const auto& each : rds::endpoint::resolve(host, 0)) {
    const auto address = endpoint::from(each.data(), each.size())->address;
    if (address.is_unicast() && (!address.is_link_local() || address.scope != 0))
      addresses.push_back(address);
  }
  if (addresses.empty())
    return failure{EINVAL, std::string{host} + " is not a unicast address, or lacks a scope"};
  return addresses;
} catch (const rds::error& problem) {
  return failure{problem.code().value(), problem.what()};
}

result<lookup_origin> origin_of(const client_socket& socket) {
  const auto& state = socket.state();
  const auto bound = socket.bound();
  if (!bound)
    return lookup_origin{state.partition_choice.load(), socket.daemon_path()};
  const std::uint32_t level = state.partition_level;
  if (level == RDSD_MEMBER_NONE)
    return failure{EACCES, "the socket is a member of no partition"};
  return lookup_origin{std::to_string(std::uint32_t{state.partition_number}) +
                           (level == RDSD_MEMBER_LIMITED ? "=limited" : ""),
                       socket.daemon_path(), bound->address};
}

failure look_up_name(lookup_origin origin, const char* host, const char* name, int flags,
                     int timeout_ms, rds_service& service) {
  const uncancellable to_the_end;
  control::name_search wanted{.follows_redirects = (flags & RDSD_RESOLVE_NO_FOLLOW) == 0,
                              .waits = (flags & RDSD_RESOLVE_WAIT) != 0};
  auto plain = canonical_name(name);
  auto addresses = plain ? addresses_of(host) : plain.error();
  if (!addresses)
    return addresses.error();
  wanted.name = std::move(*plain);
  wanted.addresses = std::move(*addresses);
  private_asker asker{std::move(origin), (flags & RDSD_RESOLVE_SIDR) != 0};
  if (timeout_ms >= 0)
    wanted.deadline = asker.now() + std::chrono::milliseconds{timeout_ms};
  else if (const auto* simulated = control::running_simulation.load())
    wanted.deadline = simulated->end_of_patience();
  const auto found = control::search(asker, wanted);
  if (timeout_ms < 0 && asker.now() >= wanted.deadline)
    return {EDEADLK, "in this simulated cluster the call would wait for ever"};
  if (!found) {
    if (found.error().code == ETIMEDOUT)
      service.status = RDSD_SERVICE_TIMED_OUT;
    else if (found.error().code == EOPNOTSUPP)
      service.status = RDSD_SERVICE_UNSUPPORTED;
    return found.error();
  }
  describe_finding(*found, service);
  auto [status, ending] = verdict_on(*found, wanted.follows_redirects);
  service.status = status;
  return ending;
}

} // namespace

int rds_register_name(int fd, const char* name, const rds_name_options* options) {
  return with_socket(fd, [&](client_socket& socket) {
    if (!is_plausible(name))
      return fail(EFAULT, "cannot register a name: there is none");
    const auto wish = registration_from(name, options != nullptr ? *options : rds_name_options{});
    if (!wish)
      return fail_to("register", name, wish.error());
    const auto bytes = encode_registration(*wish);
    const auto done = socket.ask(control::verb::register_name, {}, 0,
                                 {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return done ? 0 : fail_to("register", name, done.error());
  });
}

int rds_unregister_name(int fd, const char* name) {
  return with_socket(fd, [&](client_socket& socket) {
    if (!is_plausible(name))
      return fail(EFAULT, "cannot unregister a name: there is none");
    const auto plain = canonical_name(name);
    const auto done =
        plain ? socket.ask(control::verb::unregister_name, {}, 0, *plain) : plain.error();
    return done ? 0 : fail_to("unregister", name, done.error());
  });
}

int rds_resolve(int fd, const char* host, const char* name, int flags, int timeout_ms,
                rds_service* service) {
  if (!is_plausible(service))
    return fail(EFAULT, "cannot resolve a name: there is no room for the answer");
  *service = {};
  if (!is_plausible(host) || !is_plausible(name))
    return fail(EFAULT, "cannot resolve a name: the host or the name is missing");
  if ((flags & ~(RDSD_RESOLVE_SIDR | RDSD_RESOLVE_NO_FOLLOW | RDSD_RESOLVE_WAIT)) != 0)
    return fail(EINVAL, "cannot resolve a name: a flag is unknown");
  const auto resolve_for = [&](lookup_origin origin) {
    const auto ending = look_up_name(std::move(origin), host, name, flags, timeout_ms, *service);
    return ending.code == 0 ? 0 : fail_to("resolve", name, ending);
  };
  if (fd == -1)
    return guarded([&] { return resolve_for({}); });
  return with_socket(fd, [&](client_socket& socket) {
    auto origin = origin_of(socket);
    return origin ? resolve_for(std::move(*origin)) : fail_to("resolve", name, origin.error());
  });
}

const char* rds_service_status_text(uint32_t status) {
  constexpr std::array texts{"failed",     "found",         "unknown",   "refused",    "not ready",
                             "redirected", "wrong version", "timed out", "unsupported"};
  return status < texts.size() ? texts.at(status) : "failed";
}
