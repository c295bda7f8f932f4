#include <reel/kernels/fft.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <utility>

#include "backend.hpp"
#include "simd/fft.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;
using Loops = FftLoops<float>;
using Planes = Loops::Planes;

/// Writes `e^(-2 pi i k / n)` for each k below n. Each is the product, in double, of a coarse and a fine
/// rotation: as accurate as a float can be, for only 2 sqrt(n) sines.
void fill_roots(detail::Pool& pool, int64_t n, Planes roots) {
  const auto rotation = [&](int64_t k) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
  };
  const auto block = static_cast<int64_t>(std::sqrt(static_cast<double>(n)));
  const detail::Scratch<std::complex<double>> fine(pool, block);
  for (int64_t k = 0; k < block; ++k) fine[k] = rotation(k);
  for (int64_t first = 0; first < n; first += block) {
    const std::complex<double> coarse = rotation(first);
    for (int64_t k = 0; k < std::min(block, n - first); ++k) {
      const std::complex<double> root = coarse * fine[k];
      roots.re[first + k] = static_cast<float>(root.real());
      roots.im[first + k] = static_cast<float>(root.imag());
    }
  }
}

/// Transforms `rows` rows of `n` points at once. They are laid side by side, so that the first passes fill
/// the registers too. `work` has room for four planes.
void transform_rows(const Loops& loops, const kernels::Fft& kernel, int64_t n, int64_t rows, Planes roots,
                    const float* x, float* y, float* work) {
  const int64_t size = n * rows;
  const int64_t plane = size + Loops::overhang;
  for (int i = 0; i < 4; ++i) std::fill_n(work + i * plane + size, Loops::overhang, 0.F);
  Planes from{work, work + plane};
  Planes to{work + 2 * plane, work + 3 * plane};
  // Exchanging the parts before and after turns the transform into its inverse.
  const int re = kernel.inverse ? 1 : 0;
  const int im = 1 - re;

  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < n; ++i, x += 2) {
      from.re[i * rows + row] = x[re];
      from.im[i * rows + row] = x[im];
    }
  }
  for (int64_t done = 1; done < n;) {
    const int radix = kernels::Fft::radix(n / done);
    loops.pass(radix, n / done / radix, done * rows, roots, done, from, to);
    std::swap(from, to);
    done *= radix;
  }
  const auto scale = static_cast<float>(kernel.scale);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < n; ++i, y += 2) {
      y[re] = from.re[i * rows + row] * scale;
      y[im] = from.im[i * rows + row] * scale;
    }
  }
}

void fft(const kernels::Fft& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t n = call.outputs[0].shape().back();
  const int64_t rows = call.outputs[0].size() / n;
  const detail::Scratch<float> table(backend.pool(), 2 * n);
  const Planes roots{table.data(), table.data() + n};
  fill_roots(backend.pool(), n, roots);

  // Enough rows to fill the widest register, while their planes stay in the second-level cache.
  const int64_t group = std::min(rows, std::clamp<int64_t>(32768 / n, 1, 16));
  backend.threads().for_ranges(ceil_div(rows, group), 8 * n * group, [&](int64_t begin, int64_t end) {
    const detail::Scratch<float> work(backend.pool(), 4 * (n * group + Loops::overhang));
    for (int64_t row = begin * group; row < end * group; row += group) {
      transform_rows(backend.loops<Loops>(), kernel, n, std::min(group, rows - row), roots,
                     call.input<float>(0) + 2 * n * row, call.output<float>() + 2 * n * row, work.data());
    }
  });
}

}  // namespace

void add_fft_kernels(KernelTable& table) { table.add<kernels::Fft>(fft, {.dtypes = {DType::complex64}}); }

}  // namespace reel::cpu_backend
