#include <algorithm>
#include <utility>

#include <reel/kernels/fft.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::Fft;

void fft(const Fft& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Tensor from = call.inputs[0];
  std::int64_t count = y.shape().back();
  std::int64_t width = 1;
  do {
    const int radix = std::max(Fft::radix(count), 1);  // A single point takes one pass too, to be scaled.
    count /= radix;
    Tensor to = count == 1 ? y : scratch(Fft::name, y, {y.shape(), y.dtype()});
    Launch(Fft::name, y, spirv::fft,
           {.x = from,
            .y = to,
            .width = width,
            .count = count,
            .direction = kernel.inverse ? 1.0 : -1.0,
            .scale = count == 1 ? kernel.scale : 1.0,
            .radix = radix})
        .run(y.size() / radix, 4 * element_cost * radix);
    from = std::move(to);
    width *= radix;
  } while (count > 1);
}

}  // namespace

void add_fft_kernels(KernelTable& table) { table.add<Fft>(fft, {.dtypes = {DType::complex64}}); }

}  // namespace reel::vk
