#pragma once

#include <cstdint>

#include <reel/detail/short_list.hpp>
#include <reel/ops/cast.hpp>

#include "backend.hpp"

// The error of a running float32 sum grows with its number of terms. Kernels whose sums are nearly always
// short keep their plain loops, and hand the rare long ones to their float64 form.
namespace reel::cpu_backend {

/// This many equal terms, which is the worst case, add up to within 1e-5.
inline constexpr std::int64_t most_running_terms = 512;

/// Runs a float32 call in float64 if it adds up more than `most` terms in a row, and says whether it did.
template <Kernel K>
bool runs_in_float64(const K& kernel, const KernelCall& call, std::int64_t terms,
                     std::int64_t most = most_running_terms) {
  if (terms <= most || call.outputs[0].dtype() != DType::float32) return false;
  const detail::ShortList<Tensor> inputs(call.backend.pool(), static_cast<std::size_t>(call.inputs.size()));
  for (int i = 0; i < call.inputs.size(); ++i) {
    const Tensor& x = call.inputs[i];
    inputs[static_cast<std::size_t>(i)] =
        x.defined() && x.dtype() == DType::float32 ? cast(x, DType::float64) : x;
  }
  call.backend.copy(cast(run(kernel, std::span<const Tensor>(inputs)), DType::float32), call.outputs[0]);
  return true;
}

}  // namespace reel::cpu_backend
