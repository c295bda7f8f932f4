#pragma once

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>

namespace reel::detail {

/// Whether to run `K` on `x`, for an op that can also be composed of more common kernels.
template <Kernel K>
bool has_kernel(const Tensor& x) {
  for (const Observer* observer = Observer::innermost(); observer != nullptr; observer = observer->outer()) {
    if (observer->wants_common_kernels()) return false;
  }
  const KernelEntry* entry = find_kernel(storage::backend(x).kernels(), kernel_type<K>.index());
  return entry != nullptr && entry->options.dtypes.contains(x.dtype());
}

}  // namespace reel::detail
