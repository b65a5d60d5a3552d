#pragma once

#include <memory>

namespace rdsd::rdma {

/// A failure to destroy leaks the object, which is safe: what it depends on then fails likewise.
template <auto Destroy>
struct verbs_deleter {
  void operator()(auto* object) const noexcept { Destroy(object); }
};

template <class Object, auto Destroy>
using verbs_handle = std::unique_ptr<Object, verbs_deleter<Destroy>>;

} // namespace rdsd::rdma
