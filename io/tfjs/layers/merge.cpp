// Layers that make one tensor of several.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

/// Which steps of a merged sequence count.
enum class MaskRule : std::uint8_t {
  all,   ///< Those that do in every input with a mask.
  any,   ///< Those that do in some input, so all if one has no mask.
  none,  ///< Every step: Keras 3.0 to 3.3 lose the masks here.
};

MaskRule mask_rule(const Layer& l) {
  return l.since_keras3(4) ? MaskRule::any : l.from_keras3() ? MaskRule::none : MaskRule::all;
}

void merge_masks(Call& c, MaskRule rule) {
  const auto combine = rule == MaskRule::all ? logical_and : logical_or;
  const bool complete = c.masks.size() == c.inputs.size() && std::ranges::all_of(c.masks, &Tensor::defined);
  if (rule == MaskRule::none || (rule == MaskRule::any && !complete)) c.masks.clear();
  Tensor merged;
  for (const Tensor& mask : c.masks) {
    if (mask.defined())
      merged = merged.defined() && merged.shape() == mask.shape() ? combine(merged, mask) : mask;
  }
  c.masks.assign(1, merged);
}

using Combination = Tensor (*)(Operand, Operand);

/// An input of lower rank gains axes after its batch axis.
Tensor fold(Call& c, Combination op, MaskRule rule) {
  merge_masks(c, rule);
  int rank = 0;
  for (const Tensor& x : c.inputs) rank = std::max(rank, x.rank());
  Tensor result;
  for (Tensor& x : c.inputs) {
    while (x.rank() < rank) x = expand_dims(x, 1);
    result = result.defined() ? op(std::move(result), std::move(x)) : std::move(x);
  }
  return result;
}

template <Combination op>
Function elementwise(const Layer& l) {
  return [rule = mask_rule(l)](Call& c) { return Tensors{fold(c, op, rule)}; };
}

/// Under `MaskRule::any`, a masked step of an input takes no part: it counts as `neutral`, unless no input
/// has the step. Then the result is 0 for a product, and else the first input's.
Function selective(const Layer& l, Combination op, double neutral) {
  return [op, neutral, rule = mask_rule(l)](Call& c) {
    if (rule != MaskRule::any || std::ranges::none_of(c.masks, &Tensor::defined))
      return Tensors{fold(c, op, rule)};
    const Operand absent = op == multiply ? Operand(0) : Operand(c.inputs.front());
    for (std::size_t i = 0; i < c.inputs.size(); ++i) {
      if (c.mask(i).defined()) c.inputs[i] = where(expand_dims(c.mask(i), -1), c[i], neutral);
    }
    const Tensor y = fold(c, op, rule);
    return Tensors{c.mask(0).defined() ? where(expand_dims(c.mask(0), -1), y, absent) : y};
  };
}

Function average(const Layer& l) {
  return [rule = mask_rule(l)](Call& c) {
    return Tensors{fold(c, add, rule) / static_cast<double>(c.inputs.size())};
  };
}

Function concatenate(const Layer& l) {
  return [axis = l["axis"].integer(-1), rule = mask_rule(l)](Call& c) {
    if (std::ranges::any_of(c.masks, &Tensor::defined) && resolve_axis(axis, c[0].shape(), "axis") == 1) {
      // One sequence after another.
      for (std::size_t i = 0; i < c.masks.size(); ++i) {
        if (!c.masks[i].defined()) c.masks[i] = ones({c[i].shape(0), c[i].shape(1)}, {DType::boolean});
      }
      c.masks = {concat(c.masks, 1)};
    } else {
      merge_masks(c, rule);
    }
    return Tensors{concat(c.inputs, axis)};
  };
}

/// For each sample, the sum of products over one axis of either input. The other axes of both remain.
Function batch_dot(const Layer& l) {
  const Dims axes = l["axes"].dims();
  if (axes.empty() || axes.size() > 2) reject("axes is ", axes, "; expected one or two");
  return [axes, unit = l["normalize"].flag()](Call& c) {
    Shape shape = c[0].shape(0);
    const auto rows = [&](const Tensor& input, std::int64_t axis) {
      if (resolve_axis(axis, input.shape(), "axes") == 0) reject("axes names the batch axis");
      Tensor x = moveaxis(input, static_cast<int>(axis), -1);
      if (unit) x = x * rsqrt(maximum(sum(square(x), -1, {.keep_dims = true}), 1e-7));
      const Shape others = x.shape().slice(1, x.rank() - 1);
      shape = shape.concat(others);
      return reshape(x, {x.shape(0), others.product(), x.shape(-1)});
    };
    const Tensor a = rows(c[0], axes[0]);
    const Tensor b = rows(c[1], axes.back());
    if (shape.size() == 1) shape.push_back(1);
    c.masks.clear();
    return Tensors{reshape(matmul(a, b, {.transpose_b = true}), shape)};
  };
}

constexpr auto merge_layer_table = std::to_array<LayerClass>({
    {"Add", elementwise<add>},
    {"Average", average},
    {"Concatenate", concatenate},
    {"Dot", batch_dot},
    {"Maximum", [](const Layer& l) { return selective(l, maximum, -HUGE_VAL); }},
    {"Minimum", [](const Layer& l) { return selective(l, minimum, HUGE_VAL); }},
    {"Multiply", [](const Layer& l) { return selective(l, multiply, 1); }},
    {"Subtract", elementwise<subtract>},
});

}  // namespace

std::span<const LayerClass> merge_layers() { return merge_layer_table; }

}  // namespace reel::io::tfjs
