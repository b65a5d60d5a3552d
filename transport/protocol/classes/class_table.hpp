#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rdsd {

/// Besides the default one.
inline constexpr std::size_t max_classes = 31;
/// Each takes a further link on every path that it is used on.
inline constexpr std::size_t max_marks = 4;
inline constexpr std::uint8_t max_dscp = 63;

/// What the operator has said of one traffic class.
struct class_rule {
  static constexpr std::uint32_t max_weight = 1000;
  static constexpr std::uint64_t least_reserved_bytes = 4096;

  std::string name = "default";
  /// The number of its connections, and the type of service that chooses it.
  std::uint8_t tos = 0;
  std::uint32_t weight = 1;
  bool is_priority = false;
  /// What it may always have unacknowledged on a link.
  std::uint64_t reserved_bytes = 1U << 20;
  /// On each link. 0 is no limit.
  std::uint64_t bits_per_second = 0;
  /// 0 is no mark.
  std::uint8_t dscp = 0;
  /// Who may use it besides the operator.
  std::vector<std::uint32_t> users;
  std::vector<std::string> user_names;
  /// What those names stand for, once they have been looked up.
  std::vector<std::uint32_t> named_users;
  bool is_for_everybody = false;

  std::size_t grants() const { return users.size() + user_names.size(); }
  bool is_restricted() const { return !is_for_everybody && (is_priority || grants() != 0); }
  bool admits(std::uint32_t user, bool is_operator) const;

  friend bool operator==(const class_rule&, const class_rule&) = default;
};

/// The connections of class `tos` want a link whose packets have this mark.
struct class_mark {
  std::uint8_t tos = 0;
  std::uint8_t dscp = 0;

  friend bool operator==(const class_mark&, const class_mark&) = default;
};

/// A node's classes. It is a value that a reload replaces whole, between two messages of a loop.
struct class_table {
  /// No two have the same name or number. While there is none, nothing is scheduled.
  std::vector<class_rule> rules;
  /// What the classes of a link may have unacknowledged beyond their reserves, all together.
  std::uint64_t shared_bytes = 32U << 20;
  /// The percentage of a link that the priority tier may take while other classes wait.
  std::uint32_t priority_share = 90;
  /// Stands for the default class unless `rules` has it.
  class_rule unlisted_default;

  bool is_empty() const { return rules.empty(); }
  /// A number that no class has is in the default one.
  const class_rule& of(std::uint8_t tos) const;
  /// Null if there is none. Letter case does not count.
  const class_rule* named(std::string_view name) const;
  /// By number, with the default class. Empty if the table is.
  std::vector<class_rule> all() const;
  std::vector<class_mark> marks() const;
  /// The classes whose users' names have yet to be looked up.
  std::vector<class_rule*> unresolved();
  /// Takes over what `running` knows of the same names.
  void keep_accounts_of(const class_table& running);

  friend bool operator==(const class_table&, const class_table&) = default;
};

} // namespace rdsd
