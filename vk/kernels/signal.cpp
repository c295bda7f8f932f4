#include <algorithm>

#include <reel/kernels/signal.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::OverlapAdd;

void overlap_add(const OverlapAdd& kernel, const KernelCall& call) {
  const kernels::Frame& frame = kernel.frame;
  const Tensor& y = call.outputs[0];
  // The later axes, and the parts of a complex number, only make each sample wider.
  const bool is_complex = y.dtype() == DType::complex64;
  const bool of_floats = is_complex || is_real(OverlapAdd::name, y.dtype());
  const std::int64_t parts = is_complex ? 2 : 1;
  const std::int64_t width = y.strides()[frame.axis] * parts;
  const std::int64_t copies = std::min(frame.count, ceil_div(frame.length, frame.step));
  Launch(OverlapAdd::name, y, of_floats ? spirv::signal_overlap_add : spirv::signal_overlap_add_int,
         {.frames = call.inputs[0],
          .signal = y,
          .line = kernel.samples * width,
          .frame_step = std::min(frame.step, kernel.samples) * width,
          .frame_length = std::min(frame.length, kernel.samples) * width,
          .count = frame.count})
      .fold({y.size() * parts, copies});
}

}  // namespace

void add_signal_kernels(KernelTable& table) {
  table.add<OverlapAdd>(overlap_add, {.dtypes = numbers | DTypeSet{DType::complex64}});
}

}  // namespace reel::vk
