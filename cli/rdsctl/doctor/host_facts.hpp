#pragma once

#include "cli/rdsctl/doctor/facts.hpp"

#include <filesystem>

/// Reading /proc, /sys and /dev. What cannot be read is left out.
namespace rdsd::cli::doctor {

inline constexpr std::uint16_t rds_tcp_port = 16385;

/// `process` is a folder such as /proc/self.
std::optional<process_limits> read_limits(const std::filesystem::path& process);

/// The devices and modules of the machine whose file system begins at `root`.
host_facts read_host(const std::filesystem::path& root);
bool has_tcp_listener(const std::filesystem::path& root, std::uint16_t port);

std::optional<key_file_facts> read_key_file_facts(const std::filesystem::path& path,
                                                  unsigned daemons_user);

} // namespace rdsd::cli::doctor
