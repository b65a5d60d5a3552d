#include "transport/rdma/verbs/open_file.hpp"

#include "api/base/unique_fd.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdint>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

namespace rdsd::rdma {
namespace {

struct mapped_range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

std::vector<mapped_range> ranges_mapped_from(const struct stat& file) {
  std::vector<mapped_range> found;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    mapped_range range;
    char separator = 0;
    std::string skipped;
    unsigned device_major = 0;
    unsigned device_minor = 0;
    ino_t inode = 0;
    std::istringstream fields{line};
    fields >> std::hex >> range.begin >> separator >> range.end >> skipped >> skipped >>
        device_major >> separator >> device_minor >> std::dec >> inode;
    if (fields && inode == file.st_ino && makedev(device_major, device_minor) == file.st_dev)
      found.push_back(range);
  }
  return found;
}

} // namespace

void let_go_of_file(int descriptor) {
  if (struct stat file{}; fstat(descriptor, &file) == 0)
    for (const auto& [begin, end] : ranges_mapped_from(file))
      std::ignore = mmap(reinterpret_cast<void*>(begin), end - begin, PROT_READ | PROT_WRITE,
                         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  let_go_of_descriptor(descriptor);
}

void let_go_of_descriptor(int descriptor) {
  if (const unique_fd nothing{open("/dev/null", O_RDWR | O_CLOEXEC)})
    dup3(nothing.get(), descriptor, O_CLOEXEC);
}

} // namespace rdsd::rdma
