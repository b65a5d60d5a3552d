#pragma once

#include "integration/dialect/scripted_kernel.hpp"
#include "integration/faults/bystanders.hpp"
#include "integration/harness/cluster.hpp"
#include "integration/harness/key_file.hpp"
#include "transport/protocol/wire/hello.hpp"

#include <nlohmann/json.hpp>

namespace rdsd::harness {

using testing::ElementsAre;
using testing::HasSubstr;

inline void say(const unique_fd& link, byte_view bytes) {
  ::send(link.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

inline void await_log(const node& of, const std::string& text) {
  wait_for("the log to say: " + text, [&] { return of.log().find(text) != std::string::npos; });
}

inline std::size_t count_in(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

} // namespace rdsd::harness
