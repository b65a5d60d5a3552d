#include "transport/rdma/verbs/open_file.hpp"

#include "api/base/unique_fd.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

namespace rdsd::rdma::test {
namespace {

constexpr std::size_t file_bytes = 1 << 16;

unique_fd new_file() {
  unique_fd made{memfd_create("open file", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  EXPECT_EQ(ftruncate(made.get(), file_bytes), 0);
  return made;
}

char* map_and_mark(const unique_fd& file) {
  auto* pages = static_cast<char*>(
      mmap(nullptr, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
  *pages = 'x';
  return pages;
}

// The kernel seals no file against writing while it is mapped for that.
TEST(rdma_open_file, is_let_go_of_with_its_pages_and_no_others) {
  const auto file = new_file();
  const auto other = new_file();
  const unique_fd witness{dup(file.get())};
  auto* pages = map_and_mark(file);
  auto* other_pages = map_and_mark(other);
  ASSERT_NE(fcntl(witness.get(), F_ADD_SEALS, F_SEAL_WRITE), 0);

  let_go_of_file(file.get());
  EXPECT_EQ(fcntl(witness.get(), F_ADD_SEALS, F_SEAL_WRITE), 0);
  EXPECT_EQ(lseek(file.get(), 0, SEEK_END), 0);
  EXPECT_EQ(*pages, 0);
  EXPECT_EQ(*other_pages, 'x');
  munmap(pages, file_bytes);
  munmap(other_pages, file_bytes);
}

} // namespace
} // namespace rdsd::rdma::test
