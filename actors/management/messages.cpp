#include "actors/management/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rdsd::management {
namespace {

constexpr std::array<std::string_view, 3> method_names{"get", "set", "clear"};
constexpr std::array<std::string_view, 4> edit_names{"assign", "unset", "add", "remove"};

/// The library copies and prints by recursion.
bool is_shallow(std::string_view text) {
  constexpr int deepest = 16;
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size() && depth <= deepest; ++i) {
    const char each = text[i];
    if (each == '"')
      is_quoted = !is_quoted;
    else if (is_quoted)
      i += each == '\\' ? 1 : 0;
    else if (each == '[' || each == '{')
      ++depth;
    else if (each == ']' || each == '}')
      --depth;
  }
  return depth <= deepest;
}

std::string dumped(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

template <class Json>
const std::string* text_field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : found->template get_ptr<const std::string*>();
}

template <class Enum, std::size_t Count>
std::optional<Enum> named(const std::array<std::string_view, Count>& names,
                          const std::string* word) {
  const auto found = word == nullptr ? names.end() : std::ranges::find(names, *word);
  return found == names.end() ? std::nullopt
                              : std::optional{static_cast<Enum>(found - names.begin())};
}

bool take_value(const nlohmann::json& value, item& into) {
  if (!value.is_string() && !value.is_number_unsigned() && !value.is_boolean())
    return false;
  into.values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  return true;
}

/// Returns what is wrong with it, if anything is.
std::string_view take_item(const nlohmann::json& given, method what, item& into) {
  const auto* name = text_field(given, "name");
  if (name == nullptr || name->empty() || name->size() > max_name_bytes)
    return "an item needs a name of 1 to 256 bytes";
  into.name = *name;
  const bool has_value = given.contains("value");
  const bool has_edit = given.contains("edit");
  // What a later release adds to an item must not be passed over in silence.
  if (given.size() != 1U + (has_value ? 1U : 0U) + (has_edit ? 1U : 0U) ||
      (what != method::set && given.size() != 1))
    return "an item has a field that its method does not take";
  const auto how = has_edit ? named<edit>(edit_names, text_field(given, "edit")) : edit::assign;
  if (!how)
    return "an edit is assign, unset, add or remove";
  into.how = *how;
  if (what == method::set && has_value == (how == edit::unset))
    return has_value ? "unset takes no value" : "the value is missing";
  if (!has_value)
    return {};
  // A single value is iterated as a list of itself, and null as an empty one.
  const auto& value = given.at("value");
  const bool is_sound = !value.is_object() && std::all_of(value.begin(), value.end(),
                                                          [&into](const nlohmann::json& each) {
                                                            return take_value(each, into);
                                                          });
  return is_sound ? "" : "a value is text, a whole number, true, false, null or a list";
}

} // namespace

std::string_view name_of(error code) {
  constexpr std::array names{"bad_request",       "bad_version", "bad_method",    "too_large",
                             "unknown_attribute", "denied",      "read_only",     "needs_restart",
                             "bad_value",         "not_allowed", "would_cut_off", "busy"};
  return names.at(static_cast<std::size_t>(code));
}

std::string encode(const request& asked) {
  auto items = json::array();
  for (const auto& [name, how, values] : asked.items) {
    auto& fields = items.emplace_back(json::object());
    fields["name"] = name;
    if (how != edit::assign)
      fields["edit"] = edit_names.at(static_cast<std::size_t>(how));
    if (asked.what == method::set && how != edit::unset)
      fields["value"] = values.size() == 1 ? json(values.front()) : json(values);
  }
  auto whole = json::object();
  whole["version"] = version;
  whole["method"] = method_names.at(static_cast<std::size_t>(asked.what));
  whole["items"] = std::move(items);
  return whole.dump();
}

or_refusal<request> parse_request(std::string_view text) {
  // Not `json`, whose objects take quadratic time to fill.
  const auto given =
      is_shallow(text) ? nlohmann::json::parse(text, nullptr, false) : nlohmann::json{};
  if (!given.is_object() || !given.contains("version"))
    return refusal{error::bad_request, "a request is a JSON object with a version"};
  if (given.at("version") != version)
    return refusal{error::bad_version, fmt::format("this node speaks version {}", version)};
  const auto what = named<method>(method_names, text_field(given, "method"));
  if (!what)
    return refusal{error::bad_method, "the method is get, set or clear"};
  const auto items = given.find("items");
  if (items == given.end() || !items->is_array() || items->empty() || given.size() != 3)
    return refusal{error::bad_request, "a request has a version, a method and at least one item"};
  if (items->size() > max_items)
    return refusal{error::too_large, fmt::format("a request has at most {} items, and this one {}",
                                                 max_items, items->size())};
  request asked{*what};
  for (const auto& each : *items)
    if (const auto wrong = take_item(each, *what, asked.items.emplace_back()); !wrong.empty())
      return refusal{error::bad_request, std::string{wrong}, asked.items.size() - 1};
  return asked;
}

std::string encode(const refusal& why, const request* asked) {
  auto whole = json::object();
  whole["version"] = version;
  auto& fields = whole["error"];
  fields["code"] = name_of(why.code);
  fields["message"] = why.text;
  if (why.item)
    fields["item"] = *why.item;
  if (why.item && asked != nullptr)
    fields["name"] = asked->items.at(*why.item).name;
  return dumped(whole);
}

void reply_writer::add(const std::string& name, const json& value) {
  if (!is_too_large())
    items_ += fmt::format(R"({}{{"name":{},"value":{}}})", items_.empty() ? "" : ",", dumped(name),
                          dumped(value));
}

std::string reply_writer::finish() const {
  return fmt::format(R"({{"version":{},"items":[{}]}})", version, items_);
}

std::optional<json> parse_reply(std::string_view text) {
  auto reply = is_shallow(text) ? json::parse(text, nullptr, false) : json{};
  if (!reply.is_object())
    return std::nullopt;
  const auto is_item = [](const json& each) {
    return text_field(each, "name") != nullptr && each.contains("value");
  };
  bool is_sound = false;
  if (const auto why = reply.find("error"); why != reply.end())
    is_sound = text_field(*why, "code") != nullptr && text_field(*why, "message") != nullptr;
  else if (const auto items = reply.find("items"); items != reply.end())
    is_sound = items->is_array() && std::all_of(items->begin(), items->end(), is_item);
  if (!is_sound)
    return std::nullopt;
  return std::optional<json>{std::in_place, std::move(reply)};
}

} // namespace rdsd::management
