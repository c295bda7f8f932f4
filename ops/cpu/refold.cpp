#include "refold.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

/// A compensated sum, scaled down by more than any number of terms can make up.
class WideSum {
 public:
  void add(double term) {
    term *= shrink;
    const double next = total_ + term;
    lost_ += std::abs(total_) >= std::abs(term) ? (total_ - next) + term : (term - next) + total_;
    total_ = next;
  }
  double over(double divisor) const {
    return (std::isfinite(total_) ? total_ + lost_ : total_) / divisor / shrink;
  }

 private:
  static constexpr double shrink = 0x1p-64;

  double total_ = 0;
  double lost_ = 0;
};

/// A product whose binary exponent is kept apart.
class WideProduct {
 public:
  void add(double factor) { mantissa_ = tamed(mantissa_ * tamed(factor)); }
  double over(double divisor) const {
    constexpr std::int64_t beyond_range = 4096;
    return std::ldexp(mantissa_ / divisor,
                      static_cast<int>(std::clamp(exponent_, -beyond_range, beyond_range)));
  }

 private:
  /// Moves the exponent of `x` aside, unless two such numbers can be multiplied as they are.
  double tamed(double x) {
    if ((std::abs(x) > 0x1p-500 && std::abs(x) < 0x1p500) || x == 0 || !std::isfinite(x)) return x;
    int exponent = 0;
    x = std::frexp(x, &exponent);
    exponent_ += exponent;
    return x;
  }

  double mantissa_ = 1;
  std::int64_t exponent_ = 0;
};

template <class Total, class T, class Trusted>
void refold(CpuBackend& backend, const Tensor& x, const kernels::ReducedAxes& axes, double divisor,
            std::span<T> y, const Trusted& is_trusted) {
  Walk<1> kept;
  Walk<1> folded;
  for (int axis = 0; axis < x.rank(); ++axis)
    (axes.contains(axis) ? folded : kept).add(x.shape()[axis], {x.strides()[axis]});
  backend.threads().for_ranges(std::ssize(y), folded.count(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      T& result = y[static_cast<std::size_t>(i)];
      if (is_trusted(result)) continue;
      const T* first = storage::address<const T>(x) + kept.at(i)[0];
      Total total;
      folded.for_tiles(0, folded.count(), [&](const Walk<1>::Tile& tile) {
        for (std::int64_t r = 0; r < tile.rows; ++r) {
          const T* row = first + tile.offsets[0] + r * folded.row().strides[0];
          for (std::int64_t k = 0; k < tile.length; ++k) total.add(row[k * folded.inner().strides[0]]);
        }
      });
      result = static_cast<T>(total.over(divisor));
    }
  });
}

}  // namespace

void refold_out_of_range(CpuBackend& backend, Fold how, const Tensor& x, const kernels::ReducedAxes& axes,
                         double divisor, const Tensor& y) {
  visit_float(y.dtype(), [&]<class T>(T) {
    const std::span results(storage::address<T>(y), static_cast<std::size_t>(y.size()));
    if (how == Fold::sum) {
      // Their own sum is the quickest way to see that all are finite.
      T all = 0;
      backend.loops<ReduceLoops<T>>().fold_runs(Fold::sum, results.data(), 1, y.size(), &all);
      if (std::isfinite(all)) return;
      refold<WideSum>(backend, x, axes, divisor, results, [](T total) { return std::isfinite(total); });
    } else if (how == Fold::product) {
      refold<WideProduct>(backend, x, axes, divisor, results, [](T total) { return std::isnormal(total); });
    }
  });
}

}  // namespace reel::cpu_backend
