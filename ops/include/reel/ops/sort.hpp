#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

/// Ops that put elements in order. NaN counts as greater than every number, and -0 as equal to 0. Equal
/// elements keep their order, in either direction. Indices are int32.
namespace reel {

/// The direction of a sort.
struct SortOptions {
  /// Whether the greatest comes first.
  bool descending = false;
};

/// `x` in order along `axis`.
REEL_API Tensor sort(const Tensor& x, int axis = -1, const SortOptions& options = {});
/// The indices along `axis` that put `x` in order.
REEL_API Tensor argsort(const Tensor& x, int axis = -1, const SortOptions& options = {});

/// Where `top_k` looks, and for what.
struct TopKOptions {
  /// The axis that is cut to `k` elements.
  int axis = -1;
  /// False for the least elements, rising.
  bool largest = true;
};

/// What `top_k` gives.
struct TopK {
  /// The elements.
  Tensor values;
  /// Their int32 positions along the axis.
  Tensor indices;
};

/// The `k` greatest elements along an axis, falling, and their indices. The others are never sorted.
REEL_API TopK top_k(const Tensor& x, std::int64_t k = 1, const TopKOptions& options = {});

/// For each row of `predictions [..., classes]`, whether the int32 or int64 `targets [...]` is among the
/// indices of its `top_k`. A target out of range is not.
REEL_API Tensor in_top_k(const Tensor& predictions, const Tensor& targets, std::int64_t k = 1);

/// One end of a run of equal elements.
enum class Side : std::uint8_t {
  left,   ///< Before its first.
  right,  ///< After its last.
};

/// How `searchsorted` breaks ties.
struct SearchSortedOptions {
  /// `left` is `std::lower_bound`, and `right` is `std::upper_bound`.
  Side side = Side::left;
};

/// For each of `values [..., m]`, the index in its row of the rising `sorted [..., n]` before which it could
/// be inserted. A `sorted` of rank 1 serves values of any shape.
REEL_API Tensor searchsorted(const Tensor& sorted, const Tensor& values,
                             const SearchSortedOptions& options = {});

/// Whether each element of `x` equals one of `values`.
REEL_API Tensor isin(const Tensor& x, const Tensor& values);

}  // namespace reel
