#pragma once

#include <cstdint>

#include <reel/kernel.hpp>
#include <reel/storage.hpp>

// For the implementations of kernels whose inputs may be absent.
namespace reel::detail {

/// Input `i`, dense; undefined if it is absent.
inline Tensor dense_input(Inputs inputs, int i) {
  return inputs.has(i) ? storage::dense(inputs[i]) : Tensor();
}

/// Element `offset` of a dense tensor in host memory; null if the tensor is undefined.
template <class T>
const T* address_or_null(const Tensor& tensor, std::int64_t offset = 0) {
  return tensor.defined() ? storage::address<const T>(tensor) + offset : nullptr;
}

}  // namespace reel::detail
