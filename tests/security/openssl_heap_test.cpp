#include "transport/security/openssl_heap.hpp"

#include <gtest/gtest.h>
#include <openssl/crypto.h>

namespace rdsd::test {
namespace {

TEST(openssl_heap, asks_the_new_handler_until_that_gives_up) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's allocator ends the process when it runs out";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // A new process, which has not used OpenSSL.
  const auto ask_for_too_much = [] {
    static int calls = 0;
    share_new_handler_with_openssl();
    std::set_new_handler([] {
      if (++calls == 3)
        throw std::bad_alloc{};
    });
    std::_Exit(OPENSSL_malloc(SIZE_MAX / 4) == nullptr ? calls : 0);
  };
  EXPECT_EXIT(ask_for_too_much(), testing::ExitedWithCode(3), "");
}

} // namespace
} // namespace rdsd::test
