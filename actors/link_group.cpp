#include "actors/link_group.hpp"

#include "actors/runtime/log.hpp"
#include "actors/runtime/spawn.hpp"
#include "transport/protocol/backoff.hpp"
#include "transport/protocol/link_choice.hpp"

#include <set>

namespace rdsd {
namespace {

using namespace std::chrono_literals;

/// A link that lasted this long is redialed at once when it breaks.
constexpr auto steady_after = 100ms;

class link_group {
public:
  using handle = link_group_actor;
  static constexpr std::string_view kind = "link group";

  link_group(rt::self<handle> self, node_context& node, ip_address address)
      : self_(self), node_(node), ended_(node.node, {self.handle()}), address_(address),
        choice_(node.links_made), timer_(self.home(), self.reminder<redial>()) {}
  link_group(const link_group&) = delete;
  link_group& operator=(const link_group&) = delete;
  ~link_group() { close_link({ECONNABORTED, "its link group has ended"}); }

  void on(transmit& message) {
    if (link_ && link_->id == message.link)
      rt::tell(link_->handle, std::move(message));
  }

  void on(return_borrowed& message) {
    if (link_)
      rt::tell(link_->handle, message);
  }

  void on(link_demand& message) {
    if (const auto found = members_.find(message.key); found != members_.end())
      found->second.wants_link = message.wanted;
    dial_if_needed();
  }

  void on(enroll& message) {
    if (members_.erase(message.key) != 0)
      lose_link({ECONNABORTED, "one of its connections was replaced"});
    auto& added = members_[message.key] = {std::move(message.connection), message.membership};
    if (link_)
      introduce(message.key, added);
  }

  /// A connection opens on a link only once, so the next one needs a new link.
  void on(withdraw& message) {
    if (const auto found = members_.find(message.key);
        found != members_.end() && found->second.connection == message.connection) {
      members_.erase(found);
      lose_link({ECONNABORTED, "one of its connections has left it"});
    }
  }

  void on(link_offered& message) {
    auto& link = message.link;
    const link_choice::candidate candidate{static_cast<std::uint64_t>(link.id), link.dialed,
                                           link.theirs.incarnation, link.dialers};
    if (choice_.offer(candidate, node_.links_made))
      adopt(std::move(link));
    else
      rt::tell(link.handle, link_close{{EALREADY, "another link to the peer has precedence"}});
  }

  void on(link_closed& message) {
    if (link_ && link_->id == message.link)
      lose_link(message.cause);
  }

  void on(dial_ended& message) {
    if (!dial_ || dial_->id != message.link)
      return;
    const auto ended = *std::exchange(dial_, std::nullopt);
    if (message.cause.code == 0 || message.cause.code == EALREADY) {
      wait_to_dial();
      return;
    }
    // A peer that hangs up once was reachable, and has most likely dialed at the same moment.
    const bool hung_up = message.cause.code == ECONNRESET;
    const bool try_again = hung_up && !std::exchange(last_dial_hung_up_, true);
    last_dial_hung_up_ = hung_up;
    if (ended.driver + 1 < node_.drivers.size())
      fallback_reason_ = message.cause.text;
    if (link_ || try_again)
      wait_to_dial();
    else if (ended.driver + 1 < node_.drivers.size())
      dial(ended.key, ended.driver + 1);
    else
      give_up_for_now(message.cause);
  }

  void on(redial& /*message*/) {
    if (could_upgrade() && !dial_)
      dial({link_->dialers.from, link_->dialers.to}, 0);
    dial_if_needed();
  }

  void on(reset_link& message) {
    if (link_ && (message.link == link_id{} || message.link == link_->id)) {
      message.reply->links = 1;
      lose_link(message.cause);
    }
  }

  void on(retire& /*message*/) { self_.quit(); }

  void on(status_query& message) {
    std::set<ip_address> addresses;
    for (const auto& [key, each] : members_)
      addresses.insert(key.remote);
    if (link_ || addresses.empty())
      addresses.insert(address_);
    peer_status status{{addresses.begin(), addresses.end()},
                       peer_.node_id,
                       peer_.incarnation,
                       dial_ || !needy().empty(),
                       last_error_};
    if (link_)
      status.link = link_status{static_cast<std::uint64_t>(link_->id),
                                address_,
                                link_->transport,
                                link_->dialed,
                                link_->local,
                                link_->remote,
                                why_not_rdma()};
    message.reply->content = std::move(status);
  }

private:
  struct member {
    connection_actor connection;
    std::uint64_t membership = 0;
    bool wants_link = false;
  };

  struct attempt {
    link_id id{};
    connection_key key;
    std::size_t driver = 0;
  };

  std::vector<connection_key> needy() const {
    std::vector<connection_key> keys;
    for (const auto& [key, each] : members_)
      if (each.wants_link)
        keys.push_back(key);
    return keys;
  }

  void dial_if_needed() {
    if (link_ || dial_ || timer_.is_running())
      return;
    if (const auto keys = needy(); !keys.empty()) {
      const bool skips_rdma = peer_.incarnation != 0 && !peer_has_rdma();
      // The peer's addresses take turns, since any of them may be the one that works.
      dial(keys[failed_rounds_ % keys.size()], skips_rdma ? node_.drivers.size() - 1 : 0);
    }
  }

  void dial(const connection_key& key, std::size_t driver) {
    const auto id = node_.next_link_id();
    dial_ = attempt{id, key, driver};
    node_.drivers[driver]->dial(
        {id,
         choice_.for_dial(node_.greeting(key.local, key.remote),
                          node_.serial_base() + static_cast<std::uint64_t>(id)),
         {self_.handle(), {id, {EIO, "the link's actor failed"}}}});
  }

  void wait_to_dial() {
    if (!link_)
      timer_.start(redial_.next(node_.draw()));
    else if (could_upgrade())
      timer_.start(upgrade_.next(node_.draw()));
  }

  void give_up_for_now(const failure& cause) {
    ++failed_rounds_;
    node_.counters.add(counter::dials_failed);
    if (std::exchange(last_error_, cause.text) != cause.text)
      log::warning("peer {}: unreachable, and being retried: {}", to_string(address_), cause.text);
    tell_members_of_loss(true);
    wait_to_dial();
  }

  void adopt(greeted_link link) {
    const bool restarted = peer_.incarnation != 0 && peer_.incarnation != link.theirs.incarnation;
    address_ = link.theirs.from;
    peer_ = link.theirs;
    if (restarted) {
      node_.counters.add(counter::peer_restarts);
      log::warning("peer {}: restarted, and has lost its state", to_string(address_));
    }
    close_link({EALREADY, "a newer link has replaced it"});
    link_ = std::move(link);
    up_since_ = self_.now();
    next_tag_ = 0;
    last_dial_hung_up_ = false;
    last_error_.clear();
    timer_.cancel();
    if (link_->transport == transport_kind::rdma)
      upgrade_.reset();
    rt::tell(link_->handle,
             link_adopt{{self_.handle(), {link_->id, {EIO, "the link's actor failed"}}}});
    for (const auto& [key, each] : members_)
      introduce(key, each);
    node_.counters.add(counter::links_established);
    const auto reason = why_not_rdma();
    log::info("peer {}: link up over {}, {}{}{}", to_string(address_), to_string(link_->transport),
              link_->dialed ? "dialed" : "accepted", reason.empty() ? "" : "; not RDMA: ", reason);
  }

  void introduce(const connection_key& key, const member& each) {
    rt::tell(each.connection, link_ready{each.membership, link_->id, connection_tag{next_tag_++}});
    rt::tell(link_->handle, link_attach{key, each.connection});
  }

  void close_link(const failure& cause) {
    if (const auto closed = std::exchange(link_, std::nullopt))
      rt::tell(closed->handle, link_close{cause});
  }

  void lose_link(const failure& cause) {
    if (!link_)
      return;
    log::warning("peer {}: link lost: {}", to_string(address_), cause.text);
    node_.counters.add(counter::links_lost);
    last_error_ = cause.text;
    // Whoever found a malformed frame has counted it, so the link is not told that it was one.
    close_link({ECONNABORTED, cause.text});
    choice_.link_lost();
    tell_members_of_loss(false);
    timer_.cancel();
    if (cause.code == EPROTO) {
      wait_to_dial();
    } else {
      redial_.reset();
      if (self_.now() - up_since_ >= steady_after)
        flapping_.reset();
      else
        timer_.start(flapping_.next(node_.draw()));
    }
    dial_if_needed();
  }

  void tell_members_of_loss(bool unreachable) {
    for (const auto& [key, each] : members_)
      rt::tell(each.connection, link_lost{each.membership, unreachable});
  }

  bool peer_has_rdma() const { return (peer_.features & feature_rdma) != 0; }

  /// Only the end that fell back tries again, so that the two do not get in each other's way.
  bool could_upgrade() const {
    return link_ && link_->dialed && link_->transport != node_.drivers.front()->kind() &&
           peer_has_rdma();
  }

  std::string why_not_rdma() const {
    if (link_->transport == transport_kind::rdma ||
        node_.settings.transport != transport_choice::automatic)
      return {};
    if (!node_.rdma_unavailable.empty())
      return node_.rdma_unavailable;
    if (!peer_has_rdma())
      return "the peer does not accept RDMA links";
    return link_->dialed && !fallback_reason_.empty()
               ? fallback_reason_
               : "the peer's RDMA was not ready, or it chose TCP";
  }

  rt::self<handle> self_;
  node_context& node_;
  rt::envelope<link_group_ended> ended_;
  /// The peer's address in logs, and its latest hello.
  ip_address address_;
  hello peer_;
  std::map<connection_key, member> members_;
  link_choice choice_;
  std::optional<greeted_link> link_;
  rt::clock::time_point up_since_;
  std::uint16_t next_tag_ = 0;
  std::optional<attempt> dial_;
  std::size_t failed_rounds_ = 0;
  bool last_dial_hung_up_ = false;
  backoff redial_{2ms, 1s};
  /// For a peer that answers, but whose links do not last.
  backoff flapping_{2ms, 32ms};
  backoff upgrade_{100ms, 60s};
  rt::timer timer_;
  std::string last_error_;
  std::string fallback_reason_;
};

} // namespace

link_group_actor spawn_link_group(rt::loop& home, node_context& node, const ip_address& address) {
  return rt::spawn<link_group>(home, std::ref(node), address);
}

} // namespace rdsd
