#pragma once

#include <cstdint>

#include <reel/detail/pool.hpp>
#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x) -> x times a sparse matrix along `axis`. The matrix has a row for each of `samples` samples, and a
/// column for each of the `length` elements that they are taken from; the adjoint uses its transpose.
struct REEL_API Resample {
  static constexpr std::string_view name = "resample";
  /// `box` gives the windows of an adaptive pool, and needs none of the members that follow it.
  enum class Filter : std::uint8_t { nearest, linear, cubic, box };

  int axis = 0;
  std::int64_t length = 0;
  std::int64_t samples = 0;
  Filter filter = Filter::box;
  bool adjoint = false;
  /// As in `ResampleOptions`.
  double start = 0;
  double step = 1;
  double width = 1;
  double cubic_slope = 0;
  bool exclude_outside = false;

  TensorSpec infer(Inputs inputs) const;
};

/// The matrix that a `Resample` multiplies by, in compressed rows, without its zeros.
class REEL_API ResampleMatrix {
 public:
  ResampleMatrix(const Resample& kernel, detail::Pool& pool);

  std::int64_t rows;
  std::int64_t entries;
  std::int64_t longest_row = 0;
  /// Row i has the entries from `starts[i]` up to `starts[i + 1]`.
  detail::Scratch<std::int32_t> starts;
  detail::Scratch<std::int32_t> columns;
  detail::Scratch<double> weights;
};

}  // namespace reel::kernels
