#include <reel/kernels/fft.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <utility>

#include "backend.hpp"
#include "simd/fft.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::Fft;
using std::int64_t;
template <class T>
using Planes = typename FftLoops<T>::Planes;

/// Writes `e^(-2 pi i k / n)` for each k below n. Each is the product, in double, of a coarse and a fine
/// rotation: within two units in its last place, for only 2 sqrt(n) sines.
template <class T>
void fill_roots(detail::Pool& pool, int64_t n, Planes<T> roots) {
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
      roots.re[first + k] = static_cast<T>(root.real());
      roots.im[first + k] = static_cast<T>(root.imag());
    }
  }
}

/// Complex numbers in planes, with room for what the loops read beyond them.
template <class T>
class PlaneBuffer {
 public:
  PlaneBuffer(detail::Pool& pool, int64_t size)
      : pitch_(size > 0 ? size + FftLoops<T>::overhang : 0), floats_(pool, 2 * pitch_) {
    std::fill_n(floats_.data(), 2 * pitch_, T{0});
  }

  Planes<T> planes() const { return {floats_.data(), floats_.data() + pitch_}; }

 private:
  int64_t pitch_;
  detail::Scratch<T> floats_;
};

/// Exchanging the parts before and after turns a transform into its inverse.
template <class P>
P exchanged(P z) {
  return {z.im, z.re};
}

/// The forward transform of `n` points, for several rows at once. They are laid side by side, as `[n, rows]`,
/// so that the first passes fill the registers too.
template <class T>
class FftPlan {
 public:
  FftPlan(CpuBackend& backend, int64_t n)
      : loops_(backend.loops<FftLoops<T>>()),
        n_(n),
        length_(Fft::is_smooth(n) ? n : Fft::convolution_length(n)),
        roots_(backend.pool(), length_),
        twist_(backend.pool(), length_ > n ? n : 0),
        chirp_spectrum_(backend.pool(), length_ > n ? length_ : 0) {
    fill_roots<T>(backend.pool(), length_, roots_.planes());
    if (length_ > n) prepare_chirp(backend.pool());
  }

  /// The points that a row needs room for.
  int64_t length() const { return length_; }

  /// Transforms `z`, with `spare` as working space. Gives the one of them that holds the result.
  Planes<T> transform(int64_t rows, Planes<T> z, Planes<T> spare) const {
    if (length_ > n_) {
      loops_.scale_rows(n_, rows, twist_.planes(), z);
      for (T* plane : {z.re, z.im}) std::fill(plane + n_ * rows, plane + length_ * rows, T{0});
    }
    run_passes(rows, z, spare);
    if (length_ == n_) return z;
    loops_.scale_rows(length_, rows, chirp_spectrum_.planes(), z);
    z = exchanged(z);
    run_passes(rows, z, spare);
    z = exchanged(z);
    loops_.scale_rows(n_, rows, twist_.planes(), z);
    return z;
  }

 private:
  /// Leaves the result in `z`, by swapping it with `spare` after each pass.
  void run_passes(int64_t rows, Planes<T>& z, Planes<T>& spare) const {
    for (int64_t done = 1; done < length_;) {
      const int radix = Fft::radix(length_ / done);
      loops_.pass(radix, length_ / done / radix, done * rows, roots_.planes(), done, z, spare);
      std::swap(z, spare);
      done *= radix;
    }
  }

  void prepare_chirp(detail::Pool& pool) const {
    const PlaneBuffer<T> first(pool, length_);
    const PlaneBuffer<T> second(pool, length_);
    Planes<T> chirp = first.planes();
    Planes<T> spare = second.planes();
    for (int64_t j = 0; j < n_; ++j) {
      const std::complex<T> value = Fft::chirp<T>(j, n_);
      twist_.planes().re[j] = chirp.re[j] = chirp.re[(length_ - j) % length_] = value.real();
      chirp.im[j] = chirp.im[(length_ - j) % length_] = value.imag();
      twist_.planes().im[j] = -value.imag();
    }
    run_passes(1, chirp, spare);
    for (int64_t k = 0; k < length_; ++k) {
      chirp_spectrum_.planes().re[k] = chirp.re[k] / static_cast<T>(length_);
      chirp_spectrum_.planes().im[k] = chirp.im[k] / static_cast<T>(length_);
    }
  }

  const FftLoops<T>& loops_;
  int64_t n_;
  int64_t length_;
  PlaneBuffer<T> roots_;
  // Only for Bluestein's algorithm.
  PlaneBuffer<T> twist_;
  PlaneBuffer<T> chirp_spectrum_;
};

/// From interleaved `x [rows, n]` to `y`.
template <class T>
void transform_rows(const FftPlan<T>& plan, const Fft& kernel, int64_t n, int64_t rows, const T* x, T* y,
                    Planes<T> z, Planes<T> spare) {
  const Planes<T> in = kernel.inverse ? exchanged(z) : z;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t row = 0; row < rows; ++row) {
      in.re[i * rows + row] = x[2 * (row * n + i)];
      in.im[i * rows + row] = x[2 * (row * n + i) + 1];
    }
  }
  const Planes<T> result = plan.transform(rows, z, spare);
  const Planes<T> out = kernel.inverse ? exchanged(result) : result;
  const auto scale = static_cast<T>(kernel.scale);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < n; ++i, y += 2) {
      y[0] = out.re[i * rows + row] * scale;
      y[1] = out.im[i * rows + row] * scale;
    }
  }
}

template <class T>
void fft(const Fft& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t n = call.outputs[0].shape().back();
  const int64_t rows = call.outputs[0].size() / n;
  const FftPlan<T> plan(backend, n);
  // Enough rows to fill the widest register, while their planes stay in the second-level cache.
  const auto fitting =
      static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(32768 / plan.length())));
  const int64_t group = std::min(rows, std::clamp<int64_t>(fitting, 1, 16));
  backend.threads().for_ranges(
      ceil_div(rows, group), 8 * plan.length() * group, [&](int64_t begin, int64_t end) {
        const PlaneBuffer<T> z(backend.pool(), plan.length() * group);
        const PlaneBuffer<T> spare(backend.pool(), plan.length() * group);
        for (int64_t row = begin * group; row < end * group; row += group) {
          transform_rows(plan, kernel, n, std::min(group, rows - row), call.input<T>(0) + 2 * n * row,
                         call.output<T>() + 2 * n * row, z.planes(), spare.planes());
        }
      });
}

}  // namespace

void add_fft_kernels(KernelTable& table) {
  table.add<Fft>(
      [](const Fft& kernel, const KernelCall& call) {
        call.outputs[0].dtype() == DType::complex64 ? fft<float>(kernel, call) : fft<double>(kernel, call);
      },
      {.dtypes = dtypes::complexes});
}

}  // namespace reel::cpu_backend
