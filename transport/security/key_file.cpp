#include "transport/security/key_file.hpp"

#include "api/base/text_lines.hpp"
#include "api/base/unique_fd.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

namespace rdsd {
namespace {

result<cluster_key> parse_key(std::string_view digits) {
  cluster_key key{};
  if (const auto wrong = digits.find_first_not_of("0123456789abcdefABCDEF");
      wrong != std::string_view::npos)
    return failure{EINVAL, fmt::format("character {} is not a hex digit", wrong + 1)};
  if (digits.size() != 2 * key.size())
    return failure{EINVAL, fmt::format("it has {} hex digits, and a key has {}", digits.size(),
                                       2 * key.size())};
  for (std::size_t i = 0; i < key.size(); ++i)
    std::from_chars(digits.data() + (2 * i), digits.data() + (2 * i) + 2, key[i], 16);
  return key;
}

result<> check_privacy(const struct stat& file) {
  if (!S_ISREG(file.st_mode))
    return failure{EINVAL, "it is not a regular file"};
  // So root gives a service a key that the service cannot change. Root itself needs no group.
  const bool is_lent_to_group = file.st_uid == 0 && (file.st_mode & (S_IRWXG | S_IRWXO)) == S_IRGRP;
  if (is_lent_to_group && (geteuid() == 0 || file.st_gid != getegid()))
    return failure{EACCES,
                   fmt::format("its permissions are {:04o}, so group {} can read it; use it "
                               "as a user other than root whose primary group that is, or "
                               "run chmod 600 on it",
                               file.st_mode & ALLPERMS, file.st_gid)};
  if (!is_lent_to_group && (file.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return failure{EACCES, fmt::format("its permissions are {:04o}, so other users can read or "
                                       "change it; run chmod 600 on it",
                                       file.st_mode & ALLPERMS)};
  if (file.st_uid != geteuid() && file.st_uid != 0)
    return failure{EACCES, fmt::format("user {} owns it and so can read it, and the node runs as "
                                       "user {}; change its owner",
                                       file.st_uid, geteuid())};
  return {};
}

result<std::string> read_private_file(const std::string& path) {
  const auto failed = [] { return failure{errno, std::generic_category().message(errno)}; };
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const unique_fd file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0)
    return failed();
  if (const auto checked = check_privacy(facts); !checked)
    return checked.error();
  std::string text(max_key_file_bytes + 1, '\0');
  std::size_t size = 0;
  for (ssize_t got = 1; got != 0; size += static_cast<std::size_t>(got))
    if ((got = read(file.get(), text.data() + size, text.size() - size)) < 0)
      return failed();
  if (size > max_key_file_bytes)
    return failure{EFBIG, fmt::format("it is larger than {} KiB", max_key_file_bytes >> 10)};
  text.resize(size);
  return text;
}

} // namespace

result<std::vector<cluster_key>> parse_keys(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    return failure{EINVAL, "it is binary or UTF-16, and must be ASCII or UTF-8 text"};
  std::vector<cluster_key> keys;
  for (std::size_t number = 1; !text.empty(); ++number) {
    auto line = take_line(text);
    line = trimmed(line.substr(0, line.find('#')));
    if (line.empty())
      continue;
    const auto key = parse_key(line);
    if (!key)
      return failure{EINVAL, fmt::format("line {} is not a key as `rdsctl keygen` prints it: {}",
                                         number, key.error().text)};
    if (std::ranges::count(keys, *key) == 0)
      keys.push_back(*key);
    if (keys.size() > max_keys)
      return failure{EINVAL, fmt::format("it has more than {} keys", max_keys)};
  }
  if (keys.empty())
    return failure{EINVAL, "it has no key; `rdsctl keygen` prints one"};
  return keys;
}

result<std::vector<cluster_key>> read_key_file(const std::string& path) {
  const auto text = read_private_file(path);
  auto keys = text ? parse_keys(*text) : text.error();
  if (!keys)
    return failure{keys.error().code,
                   fmt::format("cannot use the key file {}: {}", path, keys.error().text)};
  return keys;
}

} // namespace rdsd
