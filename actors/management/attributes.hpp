#pragma once

#include "actors/config/table.hpp"
#include "actors/management/messages.hpp"

#include <span>

/// What the agent's attributes are called, who may read them, and where their values are.
namespace rdsd::management {

/// The first part of a name.
struct section {
  std::string_view name;
  secrecy shown = secrecy::details;
  /// For a list: the field by which a name picks a row.
  std::string_view key;
  /// Whether the node's actors must be asked for it.
  bool is_gathered = false;
  /// The fields that can be cleared, of itself or of each row. "*" stands for all.
  std::vector<std::string_view> counters;
  /// If a row's counters go with another field than its key: that field.
  std::string_view counted_by;

  /// Whether it holds what the events actor has recorded, which clearing erases.
  bool is_record() const { return name == "first_errors" || name == "congestion_log"; }
  bool counts(std::string_view field) const;
};

std::span<const section> all_sections();

/// A name, such as `rails/10.0.0.1/mode`. A part that ends in `*` matches all that begin so.
struct attribute {
  const section* within = nullptr;
  std::vector<std::string> parts;
  /// Set if it stands for a setting.
  const config::setting* setting = nullptr;
  /// As the request has it, and its position there.
  std::string name;
  std::size_t item = 0;

  bool is_pattern() const;
};

/// Who asks.
struct authority {
  /// Empty if nothing may be read. Only `operators` may change anything.
  std::optional<secrecy> reads;
  bool is_remote = false;

  bool is_trusted() const { return reads == secrecy::operators; }
};

/// One for each item, but for `*`, which becomes each section that the request can apply to.
/// Refuses what the caller may not do.
or_refusal<std::vector<attribute>> look_up(const request& asked, const authority& caller);

/// Each section's value by its name, out of a status document and the settings in force.
json attribute_tree(json status, const node_settings& settings);

/// What a name calls a row. A peer goes by any of its addresses.
std::vector<std::string> names_of_row(const section& within, const json& row);

struct match {
  /// The parts that lead to it, without patterns.
  std::vector<std::string> parts;
  const json* value = nullptr;
};

/// What `wanted` names in `tree`. Only a pattern over rows may match nothing.
or_refusal<std::vector<match>> select(const json& tree, const attribute& wanted);

std::string full_name(const section& within, std::span<const std::string> parts);

/// The reply to a Get.
or_refusal<std::string> read_out(const json& tree, std::span<const attribute> wanted,
                                 std::size_t most_bytes = max_reply_bytes);

/// Adds the records that `wanted` names to the reply to a clear. Returns the kinds of first error
/// among them, or an empty name for the congestion log.
or_refusal<std::vector<std::string>>
records_to_clear(const json& tree, std::span<const attribute> wanted, reply_writer& reply);

} // namespace rdsd::management
