#pragma once

#include "tests/support.hpp"
#include "transport/security/partition_table.hpp"

namespace rdsd::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline partition_table table_of(const std::vector<std::string>& declarations) {
  partition_table table;
  for (const auto& each : declarations)
    EXPECT_TRUE(succeeds(table.declare(each)));
  return table;
}

} // namespace rdsd::test
