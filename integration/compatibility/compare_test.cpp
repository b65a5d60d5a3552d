// The comparison of two conformance outputs must be able to fail, in each way.
#include "integration/harness/child_process.hpp"

#include <gmock/gmock.h>

namespace rdsd::harness {
namespace {

using testing::HasSubstr;

finished_process compare_with_linux(std::string_view shim) {
  const scratch_folder folder;
  const auto file = [&](const char* name, std::string_view contents) {
    write_file(folder.path() / name, contents);
    return (folder.path() / name).string();
  };
  return run({FOLDER "/compare.py", file("linux", "poll: same = 1\npoll: other = EAGAIN\n"),
              file("shim", shim), file("page", "| `poll: other` | `EAGAIN` | `0` | A reason |\n")});
}

TEST(comparison, passes_with_exactly_the_listed_differences) {
  EXPECT_EQ(compare_with_linux("poll: same = 1\npoll: other = 0\n").status, 0);
}

TEST(comparison, fails_with_any_others) {
  for (const auto& [shim, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"poll: same = 2\npoll: other = 0\n", "not listed: poll: same"},
           {"poll: other = 0\n", "not listed: poll: same"},
           {"poll: same = 1\npoll: other = 0\npoll: more = 1\n", "not listed: poll: more"},
           {"poll: same = 1\npoll: other = EAGAIN\n", "no longer differs: poll: other"},
           {"poll: same = 1\npoll: other = 7\n", "listed otherwise: poll: other"},
           {"poll: same = 2\npoll: same = 1\npoll: other = 0\n", "repeats one"},
           {"", "no observations"}}) {
    const auto ended = compare_with_linux(shim);
    EXPECT_EQ(ended.status, 1) << shim;
    EXPECT_THAT(ended.output + ended.errors, HasSubstr(complaint));
  }
}

} // namespace
} // namespace rdsd::harness
