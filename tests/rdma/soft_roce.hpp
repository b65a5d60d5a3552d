#pragma once

#include "api/base/address.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

/// What integration/vm/with-soft-roce provides. Without it these throw, so a test never skips.
namespace rdsd::rdma::test {

inline std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr)
    throw std::runtime_error{std::string{name} + " is not set: run this with `ctest -L vm`"};
  return value;
}

inline ip_address listed_address(const char* variable, std::size_t index) {
  std::istringstream list{required_variable(variable)};
  std::string text;
  for (std::size_t i = 0; i <= index; ++i)
    if (!std::getline(list, text, ','))
      throw std::runtime_error{std::string{variable} + " lists too few addresses"};
  return *ip_address::parse(text);
}

inline ip_address rdma_address(std::size_t index) {
  return listed_address("RDSD_TEST_ADDRESSES", index);
}

inline ip_address rdma_address6(std::size_t index) {
  return listed_address("RDSD_TEST_ADDRESSES6", index);
}

/// On an interface with no RDMA device.
inline ip_address plain_address(std::size_t index) {
  return listed_address("RDSD_TEST_PLAIN_ADDRESSES", index);
}

/// One of the device's own counts, such as "rdma_recvs" or "send_rnr_err".
inline std::uint64_t device_counter(const std::string& name) {
  std::ifstream file{required_variable("RDSD_TEST_DEVICE_COUNTERS") + '/' + name};
  std::uint64_t value = 0;
  if (!(file >> value))
    throw std::runtime_error{"cannot read the device's counter " + name};
  return value;
}

} // namespace rdsd::rdma::test
