// Ops along axes: reductions, scans, sorts and softmax.

#include <algorithm>
#include <array>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&);

Function reduction_function(const Node& n, Reduction op) {
  return [op, list = n.list("axes", 1), keep = n.flag("keepdims", true),
          none = n.flag("noop_with_empty_axes")](Call& c) {
    const Dims given = list(c);
    if (given.empty() && !none) return Values{op(c.channels_first(c[0]), Axes::all(), {keep})};
    Dims axes;
    for (const std::int64_t axis : given) axes.push_back(c.axis(axis));
    if (keep || !c.channels_last) return Values{op(c[0], axes, {keep})};
    return Values{squeeze(c.channels_first(op(c[0], axes, {true})), given)};
  };
}

template <Reduction op>
Function reduction(const Node& n) {
  return reduction_function(n, op);
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return sum(abs(x), axes, options);
}
Tensor sum_of_squares(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return sum(square(x), axes, options);
}
Tensor length(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return norm(x, axes, {2, options.keep_dims});
}
Tensor log_of_sum(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return log(sum(x, axes, options));
}

template <Tensor (*op)(const Tensor&, int, const ReduceOptions&)>
Function index_of_extreme(const Node& n) {
  return [axis = n.small("axis", 0), keep = n.flag("keepdims", true),
          last = n.flag("select_last_index")](Call& c) {
    return Values{
        {last ? (c[0].shape(axis) - 1) - op(flip(c[0], axis), axis, {keep}) : op(c[0], axis, {keep}),
         Type::int64}};
  };
}

template <Tensor (*op)(const Tensor&, int, const ScanOptions&)>
Function running(const Node& n) {
  return [options = ScanOptions{n.flag("exclusive"), n.flag("reverse")}](Call& c) {
    return Values{op(c[0], c.axis(c.integer(1)), options)};
  };
}

Function top(const Node& n) {
  n.ignore({"sorted"});
  return [k = n.opset < 10 ? n.integer("k") : 0,
          options = TopKOptions{n.small("axis", -1), n.flag("largest", true)}](Call& c) {
    const TopK best = top_k(c[0], c.has(1) ? c.integer(1) : k, options);
    return Values{best.values, {best.indices, Type::int64}};
  };
}

Tensor hardmax(const Tensor& x, int axis) { return one_hot(argmax(x, axis), x.shape(axis), {.axis = axis}); }

/// Before opset 13 the op runs over `axis` and all later axes together.
template <Tensor (*op)(const Tensor&, int)>
Function over_axis(const Node& n) {
  if (n.opset >= 13) return [axis = n.small("axis", -1)](Call& c) { return Values{op(c[0], c.axis(axis))}; };
  n.traits = plain;
  return [axis = n.small("axis", 1)](Call& c) {
    return Values{reshape(op(flatten(c[0], axis), -1), c[0].shape())};
  };
}

Function distinct(const Node& n) {
  return [along = n.has("axis"), axis = n.small("axis", 0), sorts = n.flag("sorted", true)](Call& c) {
    const Tensor x = along ? c[0] : flatten(c[0]);
    const Unique found = unique(x, axis);
    const std::int64_t count = found.values.shape(axis);
    Tensor order = arange(count);
    if (sorts && x.size() > 0) {
      // Stable sorts from the last element of the slices to the first put them in lexicographic order.
      std::vector<Tensor> keys = unstack(reshape(moveaxis(found.values, axis, 0), {count, -1}), 1);
      std::ranges::reverse(keys);
      for (const Tensor& key : keys) order = gather(order, argsort(gather(key, order)));
    }
    const Tensor inverse = gather(argsort(order), found.inverse);
    const Tensor first = put_along_axis(full({count}, INT32_MAX, {DType::int32}), inverse,
                                        arange(inverse.size()), 0, ScatterReduction::minimum);
    return Values{gather(found.values, order, {axis}),
                  {first, Type::int64},
                  {inverse, Type::int64},
                  {bincount(inverse, count), Type::int64}};
  };
}

constexpr auto reduce_table = std::to_array<Op>({
    {"ReduceL1", "x?h", any_layout, reduction<sum_of_magnitudes>},
    {"ReduceL2", "x?h", any_layout, reduction<length>},
    {"ReduceLogSum", "x?h", any_layout, reduction<log_of_sum>},
    {"ReduceLogSumExp", "x?h", any_layout, reduction<logsumexp>},
    {"ReduceMax", "x?h", any_layout, reduction<max>},
    {"ReduceMean", "x?h", any_layout, reduction<mean>},
    {"ReduceMin", "x?h", any_layout, reduction<min>},
    {"ReduceProd", "x?h", any_layout, reduction<prod>},
    {"ReduceSum", "x?h", any_layout, reduction<sum>},
    {"ReduceSumSquare", "x?h", any_layout, reduction<sum_of_squares>},

    {"ArgMax", "x", plain, index_of_extreme<argmax>},
    {"ArgMin", "x", plain, index_of_extreme<argmin>},
    {"CumProd", "xh", any_layout, running<cumprod>},
    {"CumSum", "xh", any_layout, running<cumsum>},
    {"TopK", "x?h", plain, top},
    {"Unique", "x", plain, distinct},

    {"Hardmax", "x", any_layout, over_axis<hardmax>},
    {"LogSoftmax", "x", any_layout, over_axis<log_softmax>},
    {"Softmax", "x", any_layout, over_axis<softmax>},
});

}  // namespace

std::span<const Op> reduce_ops() { return reduce_table; }

}  // namespace reel::io::onnx
