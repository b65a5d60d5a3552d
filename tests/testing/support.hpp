#pragma once

#include "tests/seed.hpp"

#include <rdsd/socket.hpp>
#include <rdsd/testing.hpp>

#include <gmock/gmock.h>

namespace rdsd::test {

using namespace std::chrono_literals;
using rds::testing::cluster;
using rds::testing::scope;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

inline std::vector<std::string> payloads_at(rds::socket& socket) {
  std::vector<std::string> all;
  while (socket.try_peek())
    all.push_back(socket.receive().payload);
  return all;
}

inline std::vector<rds::event_type> events_at(rds::socket& socket) {
  std::vector<rds::event_type> all;
  while (const auto next = socket.try_next_event())
    all.push_back(next->type);
  return all;
}

inline ::testing::AssertionResult fails(const std::function<void()>& call, int code,
                                        std::string_view words = {}) {
  try {
    call();
  } catch (const rds::error& problem) {
    if (problem.code().value() == code &&
        std::string_view{problem.what()}.find(words) != words.npos)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << problem.code().message() << ": " << problem.what();
  }
  return ::testing::AssertionFailure() << "it succeeded";
}

/// Three nodes, of which the first two have sockets and a link.
struct linked_pair : ::testing::Test {
  linked_pair() {
    a.enable_events();
    a.send_to("first", to_b);
    a.flush();
    EXPECT_THAT(payloads_at(b), ElementsAre("first"));
    EXPECT_TRUE(net.run_until_idle());
    events_at(a);
    start = net.now();
  }

  cluster::duration elapsed() const {
    return std::chrono::duration_cast<cluster::duration>(net.now() - start);
  }

  cluster net{3};
  const rds::endpoint to_a = net.address(0, 4000);
  const rds::endpoint to_b = net.address(1, 4000);
  rds::socket a{to_a};
  rds::socket b{to_b};
  cluster::time_point start;
};

} // namespace rdsd::test
