#pragma once

#include "api/base/partition.hpp"
#include "api/base/partition_choice.hpp"

#include <vector>

namespace rdsd {

/// Who a process is, as the kernel vouches.
struct credentials {
  std::uint32_t user = 0;
  /// Its own and its supplementary ones, in rising order.
  std::vector<std::uint32_t> groups;

  friend auto operator<=>(const credentials&, const credentials&) = default;
};

struct partition_grant {
  /// In order of precedence.
  enum class holder : std::uint8_t { user, group, everybody };

  holder to = holder::everybody;
  /// As the operator wrote it: a name or a number.
  std::string name;
  /// Empty until the name has been looked up.
  std::optional<std::uint32_t> id;
  member_level level = member_level::full;
  /// Nobody has the name, and the node goes on without the grant.
  bool is_void = false;

  friend bool operator==(const partition_grant&, const partition_grant&) = default;
};

/// As it is written in the settings.
std::string to_string(const partition_grant& grant);

struct partition_rule {
  std::string name;
  std::uint16_t number = default_partition;
  std::vector<partition_grant> grants;

  /// Grants to the user decide, else those to its groups, else that to everybody. Among those that
  /// decide, `none` wins, and otherwise the best.
  member_level level_of(const credentials& who) const;

  friend bool operator==(const partition_rule&, const partition_rule&) = default;
};

/// What a socket is given as it binds, for good. Its level follows the table.
struct partition_seat {
  std::uint16_t partition = default_partition;
  /// Its program wants no more than to be a limited member.
  bool is_limited = false;

  friend auto operator<=>(const partition_seat&, const partition_seat&) = default;
};

/// A node's partitions, and who is granted each. Until the default one is declared, everybody is a
/// full member of that.
class partition_table {
public:
  /// Beside the default one.
  static constexpr std::size_t max_partitions = 256;
  static constexpr std::size_t max_grants = 4096;
  static constexpr std::size_t max_holder_bytes = 100;

  /// Takes `NAME:NUMBER [MEMBER]...`, which may add to an earlier declaration. An error has only
  /// the cause, and changes nothing.
  result<> declare(std::string_view text);
  /// For when all have been declared.
  result<> check() const;
  /// What `declare` would make the same of.
  std::vector<std::string> declarations() const;

  /// By number, so the default one comes first.
  const std::vector<partition_rule>& rules() const { return rules_; }
  /// Null if there is none.
  const partition_rule* find(std::uint16_t number) const;
  /// Those that any grant names, in rising order.
  std::vector<std::uint32_t> groups() const;

  /// The grants whose `id` is still to be filled in.
  std::vector<partition_grant*> unresolved();
  /// Whether somebody might get more without this grant, which is one of the table's own.
  bool restricts(const partition_grant& grant) const;

  /// Fails with EACCES, in the same words whether or not the partition exists.
  result<partition_seat> admit(const partition_choice& choice, const credentials& who) const;
  member_level level_of(partition_seat seat, const credentials& who) const;

  friend bool operator==(const partition_table&, const partition_table&) = default;

private:
  result<> check_room(const partition_rule& added) const;

  std::vector<partition_rule> rules_{
      {std::string{default_partition_name}, default_partition, {partition_grant{}}}};
  bool declares_default_ = false;
};

constexpr membership membership_of(std::uint16_t partition, member_level level) {
  return level == member_level::none ? no_membership
                                     : membership{partition, level == member_level::limited};
}

} // namespace rdsd
