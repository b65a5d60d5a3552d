#include "transport/security/openssl_heap.hpp"

#include <openssl/crypto.h>

#include <cstdlib>
#include <new>

namespace rdsd {
namespace {

void* resize_for_openssl(void* old, std::size_t size, const char* /*file*/, int /*line*/) try {
  for (;;) {
    void* const found = std::realloc(old, size);
    const auto make_room = std::get_new_handler();
    if (found != nullptr || size == 0 || make_room == nullptr)
      return found;
    make_room();
  }
} catch (const std::bad_alloc&) {
  return nullptr;
}

} // namespace

void share_new_handler_with_openssl() {
  CRYPTO_set_mem_functions([](std::size_t size, const char* file,
                              int line) { return resize_for_openssl(nullptr, size, file, line); },
                           resize_for_openssl,
                           [](void* old, const char* /*file*/, int /*line*/) { std::free(old); });
}

} // namespace rdsd
