#include "cli/rds-recv/output_file.hpp"

#include "cli/common/io.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>

namespace rdsd::cli {
namespace {

namespace fs = std::filesystem;

mode_t mode_for_new_file() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return 0666 & ~mask;
}

} // namespace

output_file::output_file(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  struct stat old{};
  if (path == "-") {
    file_.reset(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (::stat(path.c_str(), &old) < 0) {
    if (errno != ENOENT || !fs::path{path}.has_filename())
      fail(errno);
    open_draft(path, mode_for_new_file());
  } else if (!S_ISREG(old.st_mode)) {
    file_.reset(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  } else if (::access(path.c_str(), W_OK) == 0) {
    open_draft(fs::canonical(path), old.st_mode & 0777);
  }
  if (!file_)
    fail(errno);
}

output_file::~output_file() {
  if (!draft_.empty())
    ::unlink(draft_.c_str());
}

void output_file::write(std::string_view bytes) const {
  write_all(file_.get(), bytes, name_);
}

void output_file::commit() {
  if (draft_.empty())
    return;
  if (::fsync(file_.get()) < 0 || ::rename(draft_.c_str(), target_.c_str()) < 0)
    fail(errno);
  draft_.clear();
}

void output_file::open_draft(const fs::path& target, mode_t mode) {
  std::string draft = target.parent_path() / ".rds-recv.XXXXXX";
  file_.reset(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file_)
    fail(errno);
  // Some file systems have no modes, and the file is good all the same.
  ::fchmod(file_.get(), mode);
  target_ = target;
  draft_ = draft;
}

void output_file::fail(int code) const {
  throw_failure(system_failure("cannot write to " + name_, code));
}

} // namespace rdsd::cli
