#include <reel/ops/select.hpp>

#include <vector>

#include <reel/kernels/select.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;

/// The row-major positions of the elements that are not zero.
std::vector<int64_t> true_positions(std::string_view op, const Tensor& x) {
  detail::count_host_work(op, x);
  const std::vector<std::uint8_t> flags = cast(x, DType::boolean).to_vector<std::uint8_t>();
  std::vector<int64_t> positions;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) positions.push_back(static_cast<int64_t>(i));
  }
  return positions;
}

void check_rows(std::string_view op, int64_t rows) {
  if (rows > INT32_MAX) fail(op, rows, " slices are too many for int32 indices");
}

}  // namespace

TensorSpec kernels::FirstEqual::infer(Inputs inputs) {
  detail::check_min_rank(name, "x", inputs[0], 1);
  check_rows(name, inputs[0].shape(0));
  return {{inputs[0].shape(0)}, DType::int32};
}

Tensor argwhere(const Tensor& x) {
  return detail::coordinates("argwhere", true_positions("argwhere", x), x.shape(), x.device());
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis) {
  constexpr std::string_view op = "boolean_mask";
  detail::check_one_device(op, x, mask);
  detail::check_dtype(op, "the mask", mask, {DType::boolean});
  detail::check_min_rank(op, "the mask", mask, 1);
  const int first = resolve_axis(axis, x.shape(), op);
  const int end = first + mask.rank();
  if (end > x.rank() || x.shape().slice(first, end) != mask.shape())
    fail(op, "a mask of shape ", mask.shape(), " does not fit shape ", x.shape(), " from axis ", axis, " on");
  const Shape merged = x.shape().slice(0, first).concat(mask.size()).concat(detail::tail(x.shape(), end));
  return detail::pick(reshape(x, merged), true_positions(op, mask), first);
}

Unique unique(const Tensor& x, int axis) {
  constexpr std::string_view op = "unique";
  const int at = resolve_axis(axis, x.shape(), op);
  check_rows(op, x.shape(at));
  // Each entry turns from the first equal slice into that slice's rank, which an earlier step has found.
  std::vector<int64_t> inverse = run(kernels::FirstEqual{}, moveaxis(x, at, 0)).to_vector<int64_t>();
  std::vector<int64_t> kept;
  for (std::size_t i = 0; i < inverse.size(); ++i) {
    if (const auto first = static_cast<std::size_t>(inverse[i]); first < i) {
      inverse[i] = inverse[first];
    } else {
      inverse[i] = std::ssize(kept);
      kept.push_back(static_cast<int64_t>(i));
    }
  }
  return {detail::pick(x, kept, at), detail::index_vector(op, inverse, x.device())};
}

SetDifference setdiff1d(const Tensor& x, const Tensor& y) {
  constexpr std::string_view op = "setdiff1d";
  detail::check_one_device(op, x, y);
  if (x.rank() != 1 || y.rank() != 1)
    fail(op, "the shapes are ", x.shape(), " and ", y.shape(), "; expected vectors");
  detail::check_dtype(op, "y", y, {x.dtype()});
  check_rows(op, x.size() + y.size());
  const std::vector<int64_t> first = run(kernels::FirstEqual{}, concat({y, x})).to_vector<int64_t>();
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (first[static_cast<std::size_t>(y.size() + i)] >= y.size()) kept.push_back(i);
  }
  return {detail::pick(x, kept), detail::index_vector(op, kept, x.device())};
}

}  // namespace reel
