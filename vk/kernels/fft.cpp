#include <algorithm>
#include <complex>
#include <utility>
#include <vector>

#include <reel/kernels/fft.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/view.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::Fft;

/// Bluestein's algorithm, for `[rows, n]`.
Tensor transform_by_chirp(const Fft& kernel, const Tensor& z) {
  const std::int64_t n = z.shape(1);
  const std::int64_t length = Fft::convolution_length(n);
  std::vector<std::complex<float>> values(static_cast<std::size_t>(length));
  for (std::int64_t j = 0; j < n; ++j) {
    values[static_cast<std::size_t>(j)] = values[static_cast<std::size_t>((length - j) % length)] =
        kernel.inverse ? std::conj(Fft::chirp(j, n)) : Fft::chirp(j, n);
  }
  const Tensor chirp = tensor(values, {.device = z.device()});
  const Tensor twist = conj(index(chirp, {Range{.stop = n}}));
  const Tensor spectrum = run(Fft{}, pad(z * twist, {{0, 0}, {0, length - n}})) *
                          run(Fft{.scale = kernel.scale / static_cast<double>(length)}, chirp);
  return index(run(Fft{.inverse = true}, spectrum), {Range{}, Range{.stop = n}}) * twist;
}

void fft(const Fft& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  if (const std::int64_t n = y.shape().back(); !Fft::is_smooth(n))
    return call.backend.copy(reshape(transform_by_chirp(kernel, reshape(call.inputs[0], {-1, n})), y.shape()),
                             y);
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
