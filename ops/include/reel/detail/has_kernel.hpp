#pragma once

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>

namespace reel::detail {

template <Kernel K>
bool has_kernel(Backend& backend, DType dtype) {
  const KernelEntry* entry = find_kernel(backend.kernels(), kernel_type<K>.index());
  return entry != nullptr && entry->options.dtypes.contains(dtype);
}

/// Whether to run `K` on `x`, for an op that can also be composed of more common kernels.
template <Kernel K>
bool has_kernel(const Tensor& x) {
  return !Observer::any([](const Observer& observer) { return observer.wants_common_kernels(); }) &&
         has_kernel<K>(storage::backend(x), x.dtype());
}

}  // namespace reel::detail
