#include "actors/daemon/reloader.hpp"
#include "actors/events/raise.hpp"
#include "actors/management/baselines.hpp"
#include "actors/management/change_plan.hpp"
#include "actors/management/job_queue.hpp"
#include "actors/management/office.hpp"
#include "actors/management/violations.hpp"
#include "actors/node/service_desk.hpp"
#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "actors/status/answer_count.hpp"
#include "actors/status/events_json.hpp"
#include "actors/status/partition_report.hpp"
#include "actors/status/status_gatherer.hpp"
#include "actors/status/status_json.hpp"
#include "transport/security/management_gate.hpp"

#include <fmt/format.h>

#include <ranges>

namespace rdsd::management {

static_assert(max_reply_bytes <= management_wire::max_reply_bytes);

struct turn_due {};
struct expiry_due {};
struct retry_due {};

/// For a Set that has to wait for the name service.
constexpr std::chrono::milliseconds retry_set_after{50};
constexpr unsigned most_set_retries = 60;

/// Takes one request at a time through three steps: gather the status if it is needed, act, and
/// for a Set wait until the node has followed and gather again. So no reply shows half a Set.
class agent {
public:
  using handle = rt::actor_of<status_part, answers_due, reset_done, local_request, question,
                              turn_due, expiry_due, retry_due>;
  static constexpr std::string_view kind = "management agent";

  agent(rt::self<handle> self, office& home)
      : self_(self), office_(home), node_(home.node_),
        turn_timer_(self.home(), self.reminder<turn_due>()),
        expiry_timer_(self.home(), self.reminder<expiry_due>()),
        retry_timer_(self.home(), self.reminder<retry_due>()) {}
  agent(const agent&) = delete;
  agent& operator=(const agent&) = delete;
  ~agent() { office_.agent_ = nullptr; }

  void on(local_request& message) {
    admit({.caller = {message.is_operator ? secrecy::operators : secrecy::details},
           .from = {message.is_operator, std::nullopt, message.ids.user},
           .who = fmt::format("process {} of user {}", message.pid, message.ids.user),
           .ids = message.ids,
           .local = std::move(message.reply)},
          message.text);
  }

  void on(question& message) {
    auto& [header, body, by] = message;
    if (std::exchange(header.version, version) != version)
      return by.decline(header, answer_status::wrong_version);
    const auto passed = gate_.take(management_wire::as_text(body), by.asked,
                                   node_.settings.management_keys.get(), self_.now());
    if (passed.is_violation)
      note_key_violation(node_, by.from.address, "a wrong management key");
    send(message, passed.answer);
    if (!passed.request)
      return;
    if (!expiry_timer_.is_running())
      expiry_timer_.start(management_gate::memory);
    const bool has_key = passed.request->has_key;
    body = {};
    admit({.caller = {has_key ? secrecy::operators : open_to(by), true},
           .from = {has_key, by.from.address},
           .who = to_string(by.from.address),
           .remote = message,
           .exchange = passed.request->exchange},
          passed.request->text);
  }

  void on(status_part& message) {
    add_part(status_, message);
    go_on_if(answers_.take_answer());
  }
  void on(reset_done& /*message*/) { go_on_if(answers_.take_answer()); }

  void on(answers_due& message) { go_on_if(answers_.take_due(message.count)); }

  void on(turn_due& /*message*/) {
    if (current_)
      return;
    const auto now = rt::clock::now();
    current_ = queue_.pop(now);
    if (current_)
      gather_then(&agent::act);
    else if (const auto next = queue_.next_turn())
      turn_timer_.start(*next - self_.now());
  }

  void on(retry_due& /*message*/) { gather_then(&agent::act); }

  void on(expiry_due& /*message*/) {
    gate_.expire(self_.now());
    if (!gate_.is_empty())
      expiry_timer_.start(management_gate::memory);
  }

private:
  using step = void (agent::*)();

  struct job {
    authority caller;
    origin from;
    /// For the log.
    std::string who;
    /// Without the key, a remote caller is a user who has nothing and is in no group.
    credentials ids{static_cast<user_id>(-1)};
    /// The way back is one of these two.
    rt::envelope<agent_reply> local;
    std::optional<question> remote;
    std::uint64_t exchange = 0;
    request asked;
    std::vector<attribute> named;
    unsigned retries = 0;
  };

  /// What an asker without the key may read.
  std::optional<secrecy> open_to(const asker& by) const {
    for (const auto each : {secrecy::details, secrecy::identity})
      if (by.member == membership{} && is_open(node_.settings.protection, each))
        return each;
    return std::nullopt;
  }

  static void send(const question& to, std::string_view answer) {
    if (!answer.empty())
      to.by.answer(to.header, management_wire::as_bytes(answer));
  }

  void admit(job work, std::string_view text) {
    node_.counters.add(counter::management_requests);
    if (!work.caller.reads)
      return refuse(work, {error::denied});
    if (!queue_.has_room(work.from))
      return refuse(work, {error::busy, "too many requests are waiting; try again"});
    auto asked = parse_request(text);
    if (const auto* wrong = std::get_if<refusal>(&asked))
      return refuse(work, *wrong);
    work.asked = std::get<request>(std::move(asked));
    auto named = look_up(work.asked, work.caller);
    if (const auto* wrong = std::get_if<refusal>(&named))
      return refuse(work, *wrong);
    work.named = std::get<0>(std::move(named));
    const auto from = work.from;
    queue_.push(from, std::move(work));
    self_.tell(turn_due{});
  }

  void refuse(job& work, const refusal& why) {
    node_.counters.add(counter::management_refusals);
    if (why.code != error::denied || !work.remote || work.caller.is_trusted())
      return reply(work, encode(why, work.asked.items.empty() ? nullptr : &work.asked));
    note_key_violation(node_, work.remote->by.from.address, "no management key");
    send(*work.remote, gate_.refuse_for_want_of_key(work.exchange));
  }

  void reply(job& work, std::string text) {
    if (work.remote)
      return send(*work.remote, gate_.reply(work.exchange, std::move(text), self_.now()));
    work.local->text = std::move(text);
    work.local.send();
  }

  void finish(or_refusal<std::string> outcome) {
    if (const auto* wrong = std::get_if<refusal>(&outcome))
      refuse(*current_, *wrong);
    else
      reply(*current_, std::get<std::string>(std::move(outcome)));
    current_.reset();
    status_ = {};
    queue_.finish(rt::clock::now());
    self_.tell(turn_due{});
  }

  /// Each request to the node is answered with how many of its actors will answer too.
  rt::envelope<answers_due> await_answers() {
    answers_.expect_due();
    return {self_.handle(), {}};
  }

  void go_on_if(bool has_all_answers) {
    if (has_all_answers)
      (this->*next_step_)();
  }

  bool needs_status() const {
    return std::ranges::any_of(current_->named,
                               [](const attribute& each) { return each.within->is_gathered; });
  }

  /// Whose sockets the caller may know of, unless everybody's.
  std::optional<user_id> viewer() const {
    if (current_->caller.is_trusted())
      return std::nullopt;
    return current_->ids.user;
  }

  void gather_then(step next) {
    status_ = {};
    next_step_ = next;
    if (needs_status())
      rt::tell(node_.node, status_request{self_.handle(), await_answers(), 0, viewer()});
    go_on_if(answers_.is_whole());
  }

  json tree() {
    if (node_.reloads != nullptr)
      status_.configuration = node_.reloads->status();
    if (viewer())
      keep_granted(status_.partitions, current_->ids);
    auto status =
        status_document(std::move(status_),
                        {node_.node_id, node_.incarnation, node_.rdma_unavailable, node_.starts},
                        node_.settings, describe_loops(node_), true);
    // Read now, so that clearing erases nothing that the reply lacks.
    add_event_sections(status, *describe_events(node_, viewer()), false);
    if (needs_status() && !viewer())
      office_.baselines_->follow(status);
    office_.baselines_->apply(status);
    return attribute_tree(std::move(status), node_.settings);
  }

  void act() {
    switch (current_->asked.what) {
    case method::get:
      return finish(
          read_out(tree(), current_->named,
                   current_->caller.is_trusted() ? max_reply_bytes : max_readers_reply_bytes));
    case method::set:
      return set();
    case method::clear:
      return clear();
    }
  }

  void clear() {
    const auto now = tree();
    reply_writer values;
    auto records = records_to_clear(now, current_->named, values);
    if (auto* wrong = std::get_if<refusal>(&records))
      return finish(std::move(*wrong));
    auto cleared = office_.baselines_->clear(now, current_->named, std::move(values));
    if (std::holds_alternative<std::string>(cleared)) {
      for (const auto& each : std::get<0>(records))
        if (each.empty())
          clear_congestion_log(node_);
        else
          clear_first_errors(node_, each);
      log::info("management: {} has cleared {}", current_->who, item_names());
    }
    finish(std::move(cleared));
  }

  void set() {
    auto* reloads = node_.reloads;
    const auto& remote = current_->remote;
    auto planned = plan_changes(
        current_->asked, current_->named, current_->caller,
        {reloads != nullptr ? &reloads->given() : nullptr,
         [reloads](config::layer sets) { return reloads->try_sets(std::move(sets)); },
         node_.commons->rails, status_.peers, node_.commons->modes,
         remote && !remote->by.local_user ? std::optional{remote->by.from.address} : std::nullopt});
    if (auto* wrong = std::get_if<refusal>(&planned)) {
      if (wrong->code == error::busy && ++current_->retries <= most_set_retries)
        return retry_timer_.start(retry_set_after);
      return finish(std::move(*wrong));
    }
    log::info("management: {} sets {}", current_->who, item_names());
    auto& plan = std::get<change_plan>(planned);
    if (plan.settings) {
      answers_.expect_due();
      reloads->adopt(std::move(*plan.settings), self_.handle());
    }
    for (const auto& each : plan.orders)
      rt::tell(node_.node, steer_request{{each.mode, link_id{each.link}, each.rail},
                                         self_.handle(),
                                         await_answers()});
    next_step_ = &agent::gather_after_set;
    go_on_if(answers_.is_whole());
  }

  void gather_after_set() { gather_then(&agent::read_back); }

  /// The Set has been carried out, so a link that has gone since is no reason to say otherwise.
  void read_back() {
    const auto now = tree();
    reply_writer values;
    for (const auto& each : current_->named) {
      const auto found = select(now, each);
      const auto* matches = std::get_if<0>(&found);
      values.add(each.name, matches != nullptr ? *matches->front().value : json{});
    }
    finish(values.finish());
  }

  std::string item_names() const {
    return fmt::to_string(
        fmt::join(std::views::transform(current_->named, &attribute::name), ", "));
  }

  rt::self<handle> self_;
  office& office_;
  node_context& node_;
  management_gate gate_{static_cast<std::uint8_t>(service_kind::management)};
  job_queue<job> queue_;
  std::optional<job> current_;
  node_status status_;
  step next_step_ = nullptr;
  answer_count answers_;
  rt::timer turn_timer_;
  rt::timer expiry_timer_;
  rt::timer retry_timer_;
};

office::office(node_context& first)
    : node_(first), baselines_(std::make_unique<counter_baselines>()) {
  first.agent = this;
  first.ask_agent = [this](question& asked) { rt::tell(running_agent(), std::move(asked)); };
}

office::~office() = default;

void office::submit(local_request request) {
  rt::tell(running_agent(), std::move(request));
}

const office::agent_actor& office::running_agent() {
  if (!agent_)
    agent_ = rt::spawn<agent>(*node_.home, std::ref(*this));
  return agent_;
}

} // namespace rdsd::management
