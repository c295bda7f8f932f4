#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <reel/kernels/dropout.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "kernels.hpp"
#include "philox.hpp"

namespace reel::vk {
namespace {

constexpr std::string_view attention_op = kernels::Attention::name;
constexpr std::int64_t score_tile = 32;
/// A group has up to this many tiles of the result's columns.
constexpr std::int64_t max_chunks = 4;
/// The products of tiles in one dispatch of a group. This bounds its work, and keeps within the 65,535
/// iterations that lavapipe allows a thread's loops.
constexpr std::int64_t max_tile_products = 1024;
/// The tiles that one dispatch adds up in a row.
constexpr std::int64_t max_tiles = 128;

/// What spirv/attention.comp computes.
enum class Result : std::uint8_t { y, dq, dk, dv };

/// The operands of that shader.
struct Operands {
  Tensor own;
  Tensor other;
  Tensor own_second;
  Tensor other_second;
  Tensor bias;
  Tensor statistics{};
  Tensor deltas{};
};

/// Fills `result`. Gives the statistics of the softmax, which it computes along with y.
Tensor sweep(const kernels::Attention& kernel, Result what, Operands in, const Tensor& result) {
  if (result.size() == 0) return {};
  const Shape heads = result.shape().slice(0, result.rank() - 2);
  const std::int64_t own_count = result.shape(-2);
  const std::int64_t other_count = in.other.shape(-2);
  const std::int64_t depth = in.own.shape(-1);
  const std::int64_t second_depth = in.own_second.defined() ? in.own_second.shape(-1) : 0;
  const std::int64_t chunks = std::min(ceil_div(result.shape(-1), score_tile), max_chunks);
  const std::int64_t slices = ceil_div(result.shape(-1), score_tile * chunks);
  const std::int64_t groups = heads.product() * ceil_div(own_count, score_tile) * slices;
  const std::int64_t products = ceil_div(depth, score_tile) + ceil_div(second_depth, score_tile) + chunks;
  const std::int64_t longest =
      score_tile * std::clamp<std::int64_t>(max_tile_products / products, 1, max_tiles);

  const std::array matrices{&in.own, &in.other, &in.own_second, &in.other_second, &in.bias};
  const auto stride = [](const Tensor* x, int axis) { return x->defined() ? x->strides()[axis] : 0; };
  const auto matrix = [&](const Tensor& x) {
    return spirv::Matrix{.row_stride = stride(&x, heads.size()),
                         .column_stride = stride(&x, heads.size() + 1)};
  };
  Walk<matrices.size()> walk;
  for (int axis = 0; axis < heads.size(); ++axis) {
    AnyWalk::Axis step{heads[axis]};
    std::ranges::transform(matrices, step.strides.begin(), [&](const Tensor* x) { return stride(x, axis); });
    walk.add(step);
  }

  const kernels::Dropout dropout{kernel.rate};
  // The result has to be written even if there is nothing to sweep over.
  const std::int64_t dispatches = std::max<std::int64_t>(ceil_div(other_count, longest), 1);
  for (std::int64_t i = 0; i < dispatches; ++i) {
    const std::int64_t begin = i * longest;
    const std::int64_t end = std::min(other_count, begin + longest);
    Tensor statistics;
    if (what == Result::y) statistics = scratch(attention_op, result, {heads.concat({own_count, 2})});
    Launch(attention_op, result, spirv::attention,
           {.own = in.own,
            .other = in.other,
            .own_second = in.own_second,
            .other_second = in.other_second,
            .bias = in.bias,
            .statistics = in.statistics,
            .deltas = in.deltas,
            .earlier = result,
            .result = result,
            .new_statistics = statistics,
            .own_count = own_count,
            .other_count = other_count,
            .sweep_begin = begin,
            .sweep_end = end,
            .depth = depth,
            .second_depth = second_depth,
            .width = result.shape(-1),
            .scale = kernel.scale,
            .causal = kernel.causal,
            .causal_offset = kernel.causal_offset,
            .threshold = dropout.threshold(),
            .keep_factor = dropout.factor(),
            .philox = philox_of(kernel.stream),
            .own_tiles = ceil_div(own_count, score_tile),
            .width_slices = slices,
            .mode = what,
            .chunks = chunks,
            .drops = kernel.rate > 0,
            .own_matrix = matrix(in.own),
            .other_matrix = matrix(in.other),
            .own_second_matrix = matrix(in.own_second),
            .other_second_matrix = matrix(in.other_second),
            .bias_matrix = matrix(in.bias),
            .heads = walk})
        .run_groups(groups, 4 * score_tile * score_tile * products * (end - begin + score_tile));
    if (what == Result::y) in.statistics = std::move(statistics);
  }
  return in.statistics;
}

/// The bias with the shape of the scores, if there is one.
Tensor broadcast_bias(Inputs inputs) {
  if (!inputs.has(3)) return {};
  return broadcast_to(inputs[3],
                      inputs[0].shape().slice(0, inputs[0].rank() - 1).concat(inputs[1].shape(-2)));
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  sweep(kernel, Result::y, {call.inputs[0], call.inputs[1], {}, call.inputs[2], broadcast_bias(call.inputs)},
        call.outputs[0]);
}

void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  const Tensor& q = call.inputs[0];
  const Tensor& k = call.inputs[1];
  const Tensor& v = call.inputs[2];
  const Tensor& dy = call.inputs[4];
  const Tensor bias = broadcast_bias(call.inputs);
  if (dy.size() == 0) {
    for (const Tensor& gradient : call.outputs) {
      if (gradient.size() > 0) call.backend.copy(zeros_like(gradient), gradient);
    }
    return;
  }
  Tensor y = scratch(attention_op, dy, {dy.shape()});
  const Tensor statistics = sweep(kernel, Result::y, {q, k, {}, v, bias}, y);
  const Tensor deltas = sum(std::move(y) * dy, -1);
  sweep(kernel, Result::dq, {q, k, dy, v, bias, statistics, deltas}, call.outputs[0]);
  sweep(kernel, Result::dk, {k, q, v, dy, bias, statistics, deltas}, call.outputs[1]);
  sweep(kernel, Result::dv, {k, q, {}, dy, bias, statistics}, call.outputs[2]);
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = reals, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
