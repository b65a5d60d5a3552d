#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// Requests to the management agent and its replies, which are JSON. docs/management.md has both.
namespace rdsd::management {

using json = nlohmann::ordered_json;

inline constexpr std::uint8_t version = 1;
inline constexpr std::size_t max_items = 64;
inline constexpr std::size_t max_name_bytes = 256;
inline constexpr std::size_t max_reply_bytes = 32U << 20;
/// For a caller who may only read. Writing a reply holds up the first loop.
inline constexpr std::size_t max_readers_reply_bytes = 4U << 20;

enum class method : std::uint8_t { get, set, clear };
enum class edit : std::uint8_t { assign, unset, add, remove };

struct item {
  std::string name;
  /// These two are for a Set. No value stands for the default.
  edit how = edit::assign;
  std::vector<std::string> values;

  friend bool operator==(const item&, const item&) = default;
};

struct request {
  method what = method::get;
  std::vector<item> items;

  friend bool operator==(const request&, const request&) = default;
};

enum class error : std::uint8_t {
  bad_request,
  bad_version,
  bad_method,
  too_large,
  unknown_attribute,
  denied,
  read_only,
  needs_restart,
  bad_value,
  not_allowed,
  would_cut_off,
  busy,
};

std::string_view name_of(error code);

struct refusal {
  error code = error::bad_request;
  std::string text;
  /// The position of the item at fault, if one is.
  std::optional<std::size_t> item;
};

template <class T>
using or_refusal = std::variant<T, refusal>;

/// Throws if a name or value is not UTF-8.
std::string encode(const request& asked);
or_refusal<request> parse_request(std::string_view text);

/// `asked` is null if the request could not be read.
std::string encode(const refusal& why, const request* asked);

/// A reply's text, one attribute after another.
class reply_writer {
public:
  explicit reply_writer(std::size_t most_bytes = max_reply_bytes) : most_bytes_(most_bytes) {}

  void add(const std::string& name, const json& value);
  bool is_too_large() const { return items_.size() + wrapping_bytes > most_bytes_; }
  std::string finish() const;

private:
  static constexpr std::size_t wrapping_bytes = 32;

  std::size_t most_bytes_;
  std::string items_;
};

/// Has either `items`, each with a `name` and a `value`, or an `error` with a `code` and a
/// `message`. Empty if the text is anything else.
std::optional<json> parse_reply(std::string_view text);

} // namespace rdsd::management
