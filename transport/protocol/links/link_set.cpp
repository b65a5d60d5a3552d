#include "transport/protocol/links/link_set.hpp"

#include <utility>

namespace rdsd {
namespace {

std::string_view as_told_by_peer(drop_reason reason) {
  switch (reason) {
  case drop_reason::silent:
    return "the peer found it silent";
  case drop_reason::rail_down:
    return "the peer's rail went down";
  case drop_reason::disabled:
    return "closed by the peer's operator or settings";
  case drop_reason::surplus:
    return "the peer no longer needs it";
  case drop_reason::unconfirmed:
    return "the peer could not confirm it";
  default:
    return "it failed at the peer";
  }
}

} // namespace

result<std::vector<link_id>> link_set::admit(const arrival& news, std::uint64_t serial) {
  const failure outranked{EALREADY, "another link to the peer has precedence"};
  const auto id = static_cast<std::uint64_t>(news.id);
  const bool is_new_peer = news.theirs.incarnation != peer_.incarnation;
  // What the peer has written to a link that we dialed long ago may be older than what we know.
  if (is_new_peer && news.dialed && id <= adopted_at_)
    return outranked;
  auto* place = entry_for(news.path, news.id);
  if (place == nullptr)
    return failure{ENOSPC, "the peer is at its limit of links"};
  if (is_new_peer) {
    sole_choice_ = link_choice{0};
    for (auto& [path, each] : entries_)
      each.choice = link_choice{0};
  }
  const bool has_groups = (news.theirs.features & feature_link_groups) != 0;
  if (!(has_groups ? place->choice : sole_choice_)
           .offer({id, news.dialed, news.theirs.incarnation, news.dialers}, serial))
    return outranked;
  adopted_at_ = serial;
  std::vector<link_id> replaced;
  for (const auto& [path, each] : entries_)
    if (each.is_up && (&each == place || is_new_peer || !has_groups || !peer_has_groups()))
      replaced.push_back(each.latest.id);
  return replaced;
}

void link_set::add(const arrival& news, std::uint64_t token, link_time now) {
  if (std::exchange(peer_, news.theirs).incarnation != news.theirs.incarnation)
    for (auto& [path, each] : entries_)
      forgive(path);
  auto& place = entries_.at(news.path);
  place.latest = {news.id, news.dialed, news.dialers.dial, token, now, false, true};
  place.is_up = true;
  place.last_dial_error.clear();
  place.damper.came_up(now);
  (peer_has_groups() ? place.choice : sole_choice_).link_kept();
}

void link_set::remove(link_id id, const failure& cause, bool is_fault, link_time now) {
  auto& place = *entry_of(id);
  place.is_up = false;
  place.latest.roster.reset();
  place.choice.link_lost();
  sole_choice_.link_lost();
  if (cause.code != EALREADY)
    place.last_down_reason = cause.text;
  place.knows_why = cause.code != ECONNRESET && cause.code != EPIPE;
  place.damper_before = place.damper;
  if (is_fault) {
    place.damper.failed(now);
    ++place.resets;
  }
}

std::optional<hello> link_set::begin_dial(const link_path& path, link_id id, hello greeting,
                                          std::uint64_t serial) {
  const auto* place = entry_for(path, id);
  if (place == nullptr)
    return std::nullopt;
  return (peer_has_groups() ? place->choice : sole_choice_).for_dial(greeting, serial);
}

void link_set::dial_failed(const link_path& path, const std::string& reason) {
  if (const auto found = entries_.find(path); found != entries_.end() && !found->second.is_up)
    found->second.last_dial_error = reason;
}

void link_set::take_roster(link_id from, roster_frame told) {
  if (auto* place = entry_of(from))
    place->latest.roster = std::move(told);
}

std::optional<link_set::removal> link_set::take_drop(link_id from, const drop_frame& drop) {
  const auto* bearer = entry_of(from);
  const auto meant = std::ranges::find_if(entries_, [&](const auto& each) {
    const auto& known = each.second.latest;
    return known.id != link_id{} && known.dial == drop.dial &&
           known.dialed != drop.dialed_by_sender;
  });
  if (bearer == nullptr || !bearer->latest.confirmed || meant == entries_.end())
    return std::nullopt;
  auto& place = meant->second;
  place.is_surplus = drop.reason == drop_reason::surplus;
  std::string text{as_told_by_peer(drop.reason)};
  if (place.is_up)
    return removal{place.latest.id, drop.reason, std::move(text)};
  // The end of the link itself may have come first, and knows no reason.
  if (drop.reason != drop_reason::failed && !place.knows_why)
    place.last_down_reason = std::move(text);
  if (drop.reason == drop_reason::disabled || drop.reason == drop_reason::surplus)
    place.damper = place.damper_before;
  return std::nullopt;
}

const roster* link_set::confirm() {
  std::vector<link*> up;
  for (auto& [path, each] : entries_)
    if (each.is_up)
      up.push_back(&each.latest);
  if (!up.empty() && std::ranges::none_of(up, &link::confirmed))
    std::ranges::min(up, {}, &link::id)->confirmed = true;
  for (bool more = true; std::exchange(more, false);)
    for (auto* each : up)
      if (!each->confirmed && vouch_for(each->token))
        more = each->confirmed = true;
  const roster_frame* newest = nullptr;
  for (const auto* each : up)
    if (const auto& told = each->roster;
        each->confirmed && told && (newest == nullptr || told->serial > newest->serial))
      newest = &*told;
  return newest != nullptr ? &newest->content : nullptr;
}

std::vector<link_set::removal> link_set::weed(path_plan& plan, link_time::duration to_confirm,
                                              link_time now) {
  std::vector<removal> weeds;
  for (auto& [path, each] : entries_) {
    if (!each.is_up)
      continue;
    auto& known = each.latest;
    const auto obstacle = plan.own_obstacle(path);
    known.defies_obstacle = known.defies_obstacle && !obstacle.empty();
    each.is_surplus = known.dialed && is_surplus(path, plan, now);
    if (plan.own_mode(path) == link_mode::disabled)
      weeds.push_back({known.id, drop_reason::disabled, std::string{obstacle}});
    else if (!obstacle.empty() && !known.defies_obstacle)
      weeds.push_back({known.id, drop_reason::rail_down, std::string{obstacle}});
    else if (!known.confirmed && now - known.since >= to_confirm)
      weeds.push_back({known.id, drop_reason::unconfirmed, "the peer did not vouch for it"});
    else if (each.is_surplus)
      weeds.push_back({known.id, drop_reason::surplus, "both of its rails have better links"});
    // The roster that confirms a link has the marks for which it was dialed.
    else if (known.confirmed && path.dscp != 0 && !plan.has_mark(path.dscp))
      weeds.push_back({known.id, drop_reason::surplus, "no class has its mark"});
    else if (!is_up(path.plain()))
      weeds.push_back({known.id, drop_reason::surplus, "its path has no plain link"});
  }
  for (auto& [path, each] : entries_) {
    if (is_surplus(path, plan, now))
      plan.forget(path.ends);
    if (path.dscp != 0 && !each.is_up && !(plan.has_mark(path.dscp) && is_up(path.plain())))
      each.is_surplus = true;
  }
  std::erase_if(entries_, [&](const auto& each) {
    return !each.second.is_up && each.second.is_surplus && !plan.has_mode(each.first);
  });
  return weeds;
}

roster link_set::roster_for(const path_plan& plan) const {
  std::vector<link_path> paths;
  paths.reserve(entries_.size());
  for (const auto& [path, each] : entries_)
    paths.push_back(path.plain());
  roster told{.rails = plan.ours(),
              .restrictions = plan.restrictions(std::move(paths)),
              .marks = plan.our_marks()};
  // A link that we merely accepted could be anybody's, who would then be let in on our word.
  for (const auto& [path, each] : entries_)
    if (const auto& known = each.latest; known.roster && (known.dialed || known.confirmed))
      told.links.push_back({known.roster->token, known.confirmed});
  return told;
}

std::vector<spreading::candidate> link_set::candidates(const path_plan& plan, link_time now) const {
  std::vector<spreading::candidate> fit;
  for (const auto& [path, each] : entries_)
    if (each.is_up && each.latest.confirmed)
      fit.push_back({each.latest.id, path, standing_of(path, each, plan, now),
                     !vouch_for(each.latest.token).value_or(roster::vouched_link{}).confirmed});
  return fit;
}

link_standing link_set::standing_of(const link_path& path, const entry& each, const path_plan& plan,
                                    link_time now) {
  if (plan.mode(path) != link_mode::enabled)
    return link_standing::drained;
  return now < each.damper.trusted_at() ? link_standing::damped : link_standing::ready;
}

std::optional<link_time> link_set::next_trust(link_time now) const {
  std::optional<link_time> first;
  for (const auto& [path, each] : entries_)
    if (const auto when = each.damper.trusted_at(); each.is_up && when > now)
      first = std::min(when, first.value_or(when));
  return first;
}

const std::pair<const link_path, link_set::entry>* link_set::find(link_id id) const {
  const auto found = std::ranges::find_if(entries_, [id](const auto& each) {
    return each.second.is_up && each.second.latest.id == id;
  });
  return found == entries_.end() ? nullptr : &*found;
}

bool link_set::is_up(const link_path& path) const {
  const auto found = entries_.find(path);
  return found != entries_.end() && found->second.is_up;
}

bool link_set::has_been_up(const link_path& path) const {
  const auto found = entries_.find(path);
  return found != entries_.end() && found->second.latest.id != link_id{};
}

bool link_set::has_unconfirmed() const {
  return std::ranges::any_of(entries_, [](const auto& each) {
    return each.second.is_up && !each.second.latest.confirmed;
  });
}

link_set::entry* link_set::entry_for(const link_path& path, link_id number) {
  if (!entries_.contains(path) && entries_.size() >= max_links_per_peer) {
    const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& each) {
      return std::pair{each.second.is_up, each.second.number};
    });
    if (oldest->second.is_up)
      return nullptr;
    entries_.erase(oldest);
  }
  auto& place = entries_.try_emplace(path, entry{number}).first->second;
  place.is_surplus = place.is_surplus && place.is_up;
  return &place;
}

link_set::entry* link_set::entry_of(link_id id) {
  const auto* found = find(id);
  return found != nullptr ? &entries_.at(found->first) : nullptr;
}

std::optional<roster::vouched_link> link_set::vouch_for(std::uint64_t token) const {
  std::optional<roster::vouched_link> best;
  for (const auto& [path, each] : entries_)
    if (const auto& told = each.latest.roster; told && each.latest.confirmed)
      for (const auto& vouched : told->content.links)
        if (vouched.token == token && (!best || vouched.confirmed))
          best = vouched;
  return best;
}

/// It was not chosen, and each of its addresses has a good link that was.
bool link_set::is_surplus(const link_path& path, const path_plan& plan, link_time now) const {
  bool local_is_served = false;
  bool remote_is_served = false;
  for (const auto& [other, each] : entries_) {
    if (each.is_up && each.latest.confirmed && other.transport == path.transport &&
        plan.is_chosen(other.ends) && standing_of(other, each, plan, now) == link_standing::ready) {
      local_is_served = local_is_served || other.ends.local == path.ends.local;
      remote_is_served = remote_is_served || other.ends.remote == path.ends.remote;
    }
  }
  return local_is_served && remote_is_served && !plan.is_chosen(path.ends);
}

} // namespace rdsd
