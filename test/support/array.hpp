#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include <reel/shape.hpp>

namespace reel::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();

/// One position in an array.
using Index = Dims;

/// Row-major doubles, for references that owe nothing to the library's kernels.
class Array {
 public:
  Array() : Array({}, 0) {}
  Array(const Shape& shape, double value);
  Array(const Shape& shape, std::vector<double> values);

  const Shape& shape() const { return shape_; }
  /// The size along an axis, which may be negative.
  std::int64_t shape(int axis) const { return shape_[axis < 0 ? axis + shape_.size() : axis]; }
  int rank() const { return shape_.size(); }
  const std::vector<double>& values() const { return values_; }
  std::vector<double>& values() { return values_; }

  /// The element at `index`, as if the array were broadcast to have it. Throws if it is out of range.
  double operator[](const Index& index) const { return values_[position(index)]; }
  double& operator[](const Index& index) { return values_[position(index)]; }
  /// The same, for an array of integers.
  std::int64_t integer(const Index& index) const { return static_cast<std::int64_t>((*this)[index]); }

 private:
  std::size_t position(const Index& index) const;

  Shape shape_;
  std::vector<double> values_;
};

/// An array of rank 1.
inline Array list(const std::vector<double>& values) { return {{values.size()}, values}; }

/// The logistic function.
inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Calls `f` on every index of `shape`, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& f);

/// The array whose element at each index is `f(index)`.
Array tabulate(const Shape& shape, const std::function<double(const Index&)>& f);

/// The sum of `f` over every index of `shape`.
double sum_over(const Shape& shape, const std::function<double(const Index&)>& f);

}  // namespace reel::test
