#include "actors/management/baselines.hpp"

#include <set>

namespace rdsd::management {
namespace {

/// Calls `visit` with each count in `value`, such as a histogram, that `other` has too.
template <class Json, class Visit>
void each_count(Json& value, const json& other, const Visit& visit) {
  if (value.is_number_integer() && other.is_number_integer()) {
    visit(value, value.template get<std::uint64_t>(), other.get<std::uint64_t>());
  } else if (value.is_array() && other.is_array()) {
    for (std::size_t i = 0; i < std::min(value.size(), other.size()); ++i)
      each_count(value[i], other[i], visit);
  } else if (value.is_object() && other.is_object()) {
    for (auto field = other.begin(); field != other.end(); ++field)
      if (const auto found = value.find(field.key()); found != value.end())
        each_count(*found, *field, visit);
  }
}

/// An attribute that leads as far as fields, with `*` for the parts that it has left out.
attribute down_to_fields(attribute wanted) {
  wanted.parts.resize(
      std::max<std::size_t>(wanted.parts.size(), wanted.within->key.empty() ? 1 : 2), "*");
  return wanted;
}

} // namespace

template <class Json, class Visit>
void counter_baselines::each_row(Json& status, Visit visit) {
  for (auto part = status.begin(); part != status.end(); ++part) {
    const auto all = all_sections();
    const std::string_view key = part.key();
    const auto within = std::ranges::find(all, key == "links_down" ? "links" : key, &section::name);
    if (within == all.end() || within->counters.empty())
      continue;
    if (within->key.empty())
      visit(*within, *part);
    else
      for (auto& row : *part)
        visit(*within, row);
  }
}

counter_baselines::place counter_baselines::place_of(const section& within,
                                                     const json& fields) const {
  if (const auto number = fields.find(within.counted_by); number != fields.end())
    return {&within, number->dump()};
  const auto names = names_of_row(within, fields);
  for (const auto& each : names)
    if (bases_.contains({&within, each}))
      return {&within, each};
  return {&within, names.empty() ? "" : names.front()};
}

void counter_baselines::apply(json& status) const {
  if (bases_.empty())
    return;
  each_row(status, [this](const section& within, json& fields) {
    // A status that was gathered while they were cleared has less.
    if (const auto base = bases_.find(place_of(within, fields)); base != bases_.end())
      each_count(fields, base->second, [](json& count, std::uint64_t now, std::uint64_t then) {
        count = now - std::min(now, then);
      });
  });
}

void counter_baselines::follow(const json& status) {
  if (bases_.empty())
    return;
  std::map<place, json> kept;
  each_row(status, [&](const section& within, const json& fields) {
    const auto base = bases_.find(place_of(within, fields));
    if (base == bases_.end())
      return;
    each_count(base->second, fields, [](json& count, std::uint64_t then, std::uint64_t now) {
      count = now < then ? 0 : then;
    });
    kept.insert(bases_.extract(base));
  });
  bases_ = std::move(kept);
}

or_refusal<std::string>
counter_baselines::clear(const json& tree, std::span<const attribute> wanted, reply_writer reply) {
  std::map<place, json> reached;
  std::set<const json*> taken;
  for (const auto& each : wanted) {
    const auto& within = *each.within;
    if (within.is_record())
      continue;
    const auto fields = down_to_fields(each);
    refusal no_counter{error::read_only, "it is not a counter", each.item};
    if (within.counters.empty() || fields.parts.size() > (within.key.empty() ? 1U : 2U))
      return no_counter;
    auto rows = fields;
    rows.parts.pop_back();
    auto found = select(tree, fields);
    if (auto* wrong = std::get_if<refusal>(&found))
      return std::move(*wrong);
    std::map<std::string, place> places;
    for (const auto found_rows = select(tree, rows); const auto& row : std::get<0>(found_rows))
      places[row.parts.empty() ? "" : row.parts.front()] = place_of(within, *row.value);
    bool has_counter = false;
    for (const auto& [parts, value] : std::get<0>(found)) {
      if (!within.counts(parts.back()))
        continue;
      has_counter = true;
      if (!taken.insert(value).second)
        continue;
      reply.add(full_name(within, parts), *value);
      reached[places.at(parts.size() == 1 ? "" : parts.front())][parts.back()] = *value;
    }
    if (!has_counter && !places.empty())
      return no_counter;
    if (reply.is_too_large())
      return refusal{error::too_large, "the reply would be too large: clear fewer", each.item};
  }
  for (auto& [where, fields] : reached) {
    auto& base = bases_[where];
    each_count(fields, base,
               [](json& count, std::uint64_t since, std::uint64_t then) { count = then + since; });
    base.update(fields);
  }
  return reply.finish();
}

} // namespace rdsd::management
