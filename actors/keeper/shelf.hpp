#pragma once

#include <memory>
#include <string>
#include <vector>

namespace rdsd {

class shelf_thread;

/// A file that the process holds without using up one of its descriptors.
class shelved_file {
public:
  shelved_file(std::shared_ptr<shelf_thread> holder, int number);
  shelved_file(const shelved_file&) = delete;
  shelved_file& operator=(const shelved_file&) = delete;
  ~shelved_file();

  /// Any thread of this process can open or examine the file there.
  const std::string& path() const { return path_; }

private:
  std::shared_ptr<shelf_thread> holder_;
  int number_;
  std::string path_;
};

/// Holds memfds that are seldom needed. The limit on descriptors applies to each table of them, so
/// these lie in that of a thread which does nothing else. It starts with the first.
class shelf {
public:
  /// Takes a copy of each, in one exchange with the thread. An entry is null if the shelf is full,
  /// or the kernel is older than Linux 5.9.
  std::vector<std::unique_ptr<shelved_file>> put(const std::vector<int>& memfds);

private:
  std::shared_ptr<shelf_thread> thread_;
};

} // namespace rdsd
