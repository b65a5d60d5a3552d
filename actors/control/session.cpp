#include "actors/control/session.hpp"

#include "actors/classes/choice.hpp"
#include "actors/control/control_line.hpp"
#include "actors/control/peer_credentials.hpp"
#include "actors/control/socket_opening.hpp"
#include "actors/control/subscriber_line.hpp"
#include "actors/daemon/reloader.hpp"
#include "actors/events/raise.hpp"
#include "actors/management/office.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/status/answer_count.hpp"
#include "actors/status/kernel_info.hpp"
#include "actors/status/partition_report.hpp"
#include "actors/status/status_gatherer.hpp"
#include "actors/status/status_json.hpp"
#include "transport/protocol/links/rail_modes.hpp"

#include <sys/mman.h>

namespace rdsd {
namespace {

using control::verb;

struct request_waits {};
struct leaving_due {};

constexpr std::chrono::milliseconds first_wait_to_leave{10};
constexpr std::chrono::milliseconds longest_wait_to_leave{2000};

result<unique_fd> file_with(std::string_view text) {
  unique_fd file{memfd_create("rdsd-status", MFD_CLOEXEC)};
  if (!file || write(file.get(), text.data(), text.size()) != std::ssize(text))
    return system_failure("the daemon cannot write its status");
  return file;
}

class session {
public:
  using handle = rt::actor_of<request_waits, leaving_due, request_done, status_part, reset_done,
                              answers_due, management::agent_reply>;
  static constexpr std::string_view kind = "session";

  session(rt::self<handle> self, node_context& node, keepers& keeper_pool, user_ledger& users,
          unique_fd connection, caller client)
      : self_(self), node_(node), keepers_(keeper_pool), users_(users),
        leave_timer_(self.home(), self.reminder<leaving_due>()), client_(std::move(client)),
        line_(self.home(), std::move(connection), client_.seat.account(),
              self.reminder<request_waits>()) {
    rt::tell(node.node, session_change{true});
    farewell_ = {node.node, {false}};
  }

  void on(request_waits& /*message*/) {
    if (!line_.is_reading())
      return;
    const auto got = line_.receive(node_.request_room);
    if (!got && got.error().code == EAGAIN)
      return;
    if (!got || got->size == 0)
      return leave();
    const auto& [size, asked, body, shown] = *got;
    if (asked.version != control::protocol_version)
      return dismiss(fmt::format("the client speaks control protocol {}, and the daemon {}",
                                 asked.version, control::protocol_version));
    if (size < sizeof asked ||
        size - sizeof asked > (control::takes_body(asked.what) ? control::max_body_bytes : 0))
      return dismiss("a request has the wrong size");
    // Anybody may ring, since that only makes the node look at a channel.
    if (asked.what == verb::ring)
      return rt::tell(node_.node, doorbell{asked.cookie});
    if (pending_ || line_.has_descriptors_in_flight())
      return dismiss("a request came before the last one's reply was read");
    line_.withdraw_report();
    pending_ = pending{asked.what, static_cast<int>(asked.port)};
    pending_->answers.expect_due();
    begin(asked, shown, body);
  }

  void on(leaving_due& /*message*/) { leave(); }

  void on(request_done& message) {
    if (message.attachment)
      pending_->attached[0] = std::move(message.attachment);
    pending_->answer.address = message.address;
    finish(message.error);
  }

  void on(status_part& message) {
    add_part(pending_->status, message);
    if (pending_->answers.take_answer())
      finish_gathering();
  }

  void on(reset_done& message) {
    pending_->answer.count += message.links;
    if (pending_->answers.take_answer())
      finish_gathering();
  }

  void on(answers_due& message) {
    if (pending_->answers.take_due(message.count))
      finish_gathering();
  }

  void on(management::agent_reply& message) {
    if (message.text.empty())
      return finish({EIO, "the management agent has failed"});
    finish_with_file(message.text, message.text.size());
  }

private:
  using shown_cookie = control_line::shown_cookie;

  struct pending {
    verb what{};
    int info_option = 0;
    control::reply answer;
    control::descriptors attached;
    node_status status;
    answer_count answers;
    /// What a reply without an error says.
    std::string remark;
    bool is_brief = false;
  };

  /// `body` is gone once this returns.
  void begin(const control::request& asked, const shown_cookie& shown, std::string_view body) {
    const auto address = asked.address.with_scope(asked.address.scope);
    switch (asked.what) {
    case verb::open:
      return open();
    case verb::bind:
    case verb::share_channel:
    case verb::share_events:
      return begin_for_socket(asked, {address, static_cast<std::uint16_t>(asked.port)}, shown);
    case verb::register_name:
      return begin_for_name(name_action::add, asked, shown, body);
    case verb::unregister_name:
      return begin_for_name(name_action::remove, asked, shown, body);
    case verb::resolve_over_sidr:
      return begin_for_name(name_action::ask_over_sidr, asked, shown, body);
    case verb::source_for:
      return rt::tell(node_.node, source_request{address, {self_.handle(), {}}});
    case verb::status:
      pending_->is_brief = (asked.cookie & control::status_is_brief) != 0;
      return begin_report(0);
    case verb::kernel_info:
      return begin_report(datagrams_listed_for(pending_->info_option));
    case verb::reset_links:
      if (!client_.is_operator)
        return finish({EPERM, "only the daemon's own user may reset its links"});
      return rt::tell(node_.node,
                      reset_request{address.is_wildcard() ? std::nullopt : std::optional{address},
                                    self_.handle(),
                                    {self_.handle(), {}}});
    case verb::enable_links:
      return steer({link_mode::enabled, link_id{asked.cookie}, address});
    case verb::drain_links:
      return steer({link_mode::drained, link_id{asked.cookie}, address});
    case verb::disable_links:
      return steer({link_mode::disabled, link_id{asked.cookie}, address});
    case verb::probe_links:
      return steer({std::nullopt, link_id{asked.cookie}, address});
    case verb::reload:
      return reload();
    case verb::manage:
      return manage(body);
    case verb::find_class:
      return finish_with_class(find_class(node_.settings.classes, body, account().user()));
    case verb::name_class:
      return finish({0, class_for_user(node_.settings.classes,
                                       static_cast<std::uint8_t>(asked.cookie), account().user())
                            .name});
    case verb::watch_events:
      return hand_over_for_events();
    case verb::stop:
      if (!client_.is_operator)
        return finish({EPERM, "only the daemon's own user may stop it"});
      log::info("stopping at the request of process {}", client_.pid);
      node_.stop(false);
      return finish({});
    default:
      node_.counters.add(counter::bad_requests);
      finish({EOPNOTSUPP, "the daemon does not know this request"});
    }
  }

  const user_account& account() const { return *client_.seat.account(); }

  /// Whose sockets the client may know of, unless everybody's.
  std::optional<user_id> visible_user() const {
    return client_.is_operator ? std::nullopt : std::optional{account().user()};
  }

  /// Ends the request if it fails.
  bool claim_report() {
    if (line_.claim_report())
      return true;
    node_.counters.add(counter::refusals_user_limit);
    finish(account().refusal("cannot report", resource::reports));
    return false;
  }

  void manage(std::string_view body) {
    if (claim_report())
      node_.agent->submit({std::string{body},
                           identify_peer(line_.descriptor()).ids,
                           client_.pid,
                           client_.is_operator,
                           {self_.handle(), {}}});
  }

  void begin_report(std::uint32_t datagrams_listed) {
    if (!claim_report())
      return;
    auto request =
        status_request{self_.handle(), {self_.handle(), {}}, datagrams_listed, visible_user()};
    request.lists_services = pending_->what == verb::status && !pending_->is_brief;
    rt::tell(node_.node, std::move(request));
  }

  void steer(const link_order& order) {
    if (order.mode && !client_.is_operator)
      return finish({EPERM, "only the daemon's own user may change its links"});
    if (order.mode && order.number == link_id{}) {
      const auto from = mode_of_address(node_.commons->modes, order.address);
      const auto change = change_of_mode(from, *order.mode);
      if (change == mode_change::refused)
        return finish({EINVAL, why_mode_is_refused(order.address, from, *order.mode)});
      if (change == mode_change::ignored) {
        pending_->answer.count = 1;
        return finish({});
      }
    }
    rt::tell(node_.node, steer_request{order, self_.handle(), {self_.handle(), {}}});
  }

  void reload() {
    if (!client_.is_operator)
      return finish({EPERM, "only the daemon's own user may reload its settings"});
    if (node_.reloads == nullptr)
      return finish({EOPNOTSUPP, "this node's settings are fixed"});
    if (auto summary = node_.reloads->reload(self_.handle()))
      pending_->remark = std::move(*summary);
    else
      finish(summary.error());
  }

  void hand_over_for_events() {
    finish({});
    if (!line_.is_reading())
      return;
    spawn_subscriber_line(node_, line_.release(), std::move(client_), std::move(farewell_));
    self_.quit();
  }

  configuration_status visible_configuration() const {
    auto status = node_.reloads != nullptr ? node_.reloads->status() : configuration_status{};
    if (!client_.is_operator && !status.last_error.empty()) // It may quote the file.
      status.last_error = "the daemon's own user can see why";
    return status;
  }

  /// False if the request has no socket, and is finished.
  bool has_socket(const shown_cookie& shown) {
    if (!shown)
      finish({EMFILE, "the daemon did not get the descriptor; it may be at its limit"});
    else if (!*shown)
      finish(shown->error());
    return shown && *shown;
  }

  rt::envelope<request_done> reply_about_socket() const {
    return {self_.handle(), {{ENETDOWN, "the daemon does not have this socket"}}};
  }

  void begin_for_name(name_action action, const control::request& asked, const shown_cookie& shown,
                      std::string_view body) {
    if (has_socket(shown))
      rt::tell(node_.node, name_request{action, **shown, std::string{body},
                                        asked.address.with_scope(asked.address.scope), asked.cookie,
                                        reply_about_socket()});
  }

  void begin_for_socket(const control::request& asked, const endpoint& where,
                        const shown_cookie& shown) {
    if (!has_socket(shown))
      return;
    const auto& cookie = *shown;
    auto reply = reply_about_socket();
    if (asked.what == verb::bind)
      return rt::tell(node_.node, bind_request{*cookie, where, std::move(reply),
                                               (asked.cookie & control::bind_needs_rdma) != 0,
                                               identify_peer(line_.descriptor())});
    const auto which =
        asked.what == verb::share_channel ? shared_descriptor::channel : shared_descriptor::events;
    rt::tell(node_.node, share_request{*cookie, which, std::move(reply)});
  }

  void open() {
    auto opening = prepare_socket(node_, keepers_);
    if (!opening) {
      node_.counters.add(counter::refusals_shortage);
      if (opening.error().code == EMFILE)
        raise_descriptors_low(node_);
      return finish(opening.error());
    }
    auto& [request, descriptors] = *opening;
    pending_->attached = std::move(descriptors);
    request.pid = client_.pid;
    request.reply = {self_.handle(), {{ENOBUFS, "the daemon could not start the socket"}}};
    request.user = account().user();
    rt::tell(node_.node, std::move(request));
  }

  void finish_gathering() {
    if (pending_->what != verb::status && pending_->what != verb::kernel_info)
      return finish({0, pending_->remark});
    const auto loops = describe_loops(node_);
    if (pending_->what == verb::kernel_info) {
      const auto array = kernel_info(pending_->info_option, pending_->status, loops,
                                     node_.rdma_unavailable.empty());
      return array ? finish_with_file(array->bytes, array->element_bytes) : finish(array.error());
    }
    pending_->status.configuration = visible_configuration();
    pending_->status.clients = users_.describe(visible_user());
    if (!client_.is_operator)
      keep_granted(pending_->status.partitions, identify_peer(line_.descriptor()).ids);
    const auto json = to_json(
        std::move(pending_->status),
        {node_.node_id, node_.incarnation, node_.rdma_unavailable, node_.starts, keepers_.pids()},
        node_.settings, loops, pending_->is_brief, &node_.agent->baselines());
    finish_with_file(json, json.size());
  }

  void finish_with_class(const result<std::uint8_t>& found) {
    pending_->answer.count = found ? *found : 0U;
    finish(found ? failure{} : found.error());
  }

  void finish_with_file(std::string_view content, std::size_t count) {
    auto file = file_with(content);
    if (!file)
      return finish(file.error());
    pending_->answer.count = static_cast<std::uint32_t>(count);
    pending_->attached[0] = std::move(*file);
    finish({});
  }

  void finish(const failure& ending) {
    auto done = *std::exchange(pending_, std::nullopt);
    if (ending.code != 0)
      done.attached = {};
    if (!line_.reply(done.answer, ending, std::move(done.attached)))
      leave();
  }

  /// The kernel counts descriptors in flight against the daemon, and at a limit lets it send no
  /// more to anybody. So the connection stays on its user's account until they are taken or
  /// dropped. A report that is being gathered does too.
  void leave() {
    line_.stop_reading();
    if (!pending_ && !line_.has_descriptors_in_flight()) {
      line_.withdraw_report();
      return self_.quit();
    }
    shutdown(line_.descriptor(), SHUT_RDWR);
    leave_timer_.start(wait_to_leave_);
    wait_to_leave_ = std::min(2 * wait_to_leave_, longest_wait_to_leave);
  }

  void dismiss(const std::string& why) {
    node_.counters.add(counter::bad_requests);
    log::warning("process {}: disconnected: {}", client_.pid, why);
    line_.reply({}, {EPROTO, why}, {});
    leave();
  }

  rt::self<handle> self_;
  node_context& node_;
  keepers& keepers_;
  user_ledger& users_;
  rt::timer leave_timer_;
  std::chrono::milliseconds wait_to_leave_ = first_wait_to_leave;
  caller client_;
  rt::envelope<session_change> farewell_;
  std::optional<pending> pending_;
  control_line line_;
};

} // namespace

void spawn_session(node_context& node, keepers& keeper_pool, user_ledger& users,
                   unique_fd connection, caller client) {
  rt::spawn<session>(*node.home, std::ref(node), std::ref(keeper_pool), std::ref(users),
                     std::move(connection), std::move(client));
}

} // namespace rdsd
