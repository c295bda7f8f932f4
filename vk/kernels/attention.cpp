#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

constexpr std::string_view attention_op = kernels::Attention::name;
constexpr std::int64_t score_tile = 32;

/// What spirv/attention.comp computes.
enum class Result : std::uint8_t { y, dq, dk, dv };

/// The operands of that shader, in its order.
struct Operands {
  Tensor own;
  Tensor other;
  Tensor own_second;
  Tensor other_second;
  Tensor mixed;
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
  const std::int64_t chunks = std::min<std::int64_t>(ceil_div(result.shape(-1), score_tile), 4);
  const std::int64_t slices = ceil_div(result.shape(-1), score_tile * chunks);
  const std::int64_t groups = heads.product() * ceil_div(own_count, score_tile) * slices;
  // This bounds a group's work, and keeps within the 65,535 turns that lavapipe allows a thread's loops.
  const std::int64_t products = ceil_div(depth, score_tile) + ceil_div(second_depth, score_tile) + chunks;
  const std::int64_t longest = score_tile * std::max<std::int64_t>(1024 / products, 1);

  const std::array matrices{&in.own, &in.other, &in.own_second, &in.other_second, &in.mixed};
  const auto stride = [](const Tensor* x, int axis) { return x->defined() ? x->strides()[axis] : 0; };
  Walk walk(matrices.size());
  for (int axis = 0; axis < heads.size(); ++axis) {
    Walk::Axis step{heads[axis]};
    std::ranges::transform(matrices, step.strides.begin(), [&](const Tensor* x) { return stride(x, axis); });
    walk.add(step);
  }

  for (std::int64_t begin = 0; begin < other_count || begin == 0; begin += longest) {
    const std::int64_t end = std::min(other_count, begin + longest);
    Tensor statistics;
    if (what == Result::y) statistics = scratch(attention_op, result, {heads.concat({own_count, 2})});
    Launch launch(attention_op, result, spirv::attention);
    launch
        .inputs(in.own, in.other, in.own_second, in.other_second, in.mixed, in.statistics, in.deltas, result)
        .outputs(result, statistics)
        .parameters(own_count, other_count, begin, end, depth, second_depth, result.shape(-1), kernel.scale,
                    kernel.causal, Divisor{ceil_div(own_count, score_tile)}, Divisor{slices});
    for (const Tensor* x : matrices) launch.parameters(stride(x, heads.size()), stride(x, heads.size() + 1));
    launch.constants(what, chunks)
        .walk(walk)
        .run_groups(groups, groups, 4 * score_tile * score_tile * products * (end - begin + score_tile));
    if (what == Result::y) in.statistics = std::move(statistics);
  }
  return in.statistics;
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  sweep(kernel, Result::y, {call.inputs[0], call.inputs[1], {}, {}, call.inputs[2]}, call.outputs[0]);
}

void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  const Tensor& q = call.inputs[0];
  const Tensor& k = call.inputs[1];
  const Tensor& v = call.inputs[2];
  const Tensor& dy = call.inputs[3];
  if (dy.size() == 0) {
    for (const Tensor& gradient : call.outputs) {
      if (gradient.size() > 0) call.backend.copy(zeros_like(gradient), gradient);
    }
    return;
  }
  Tensor y = scratch(attention_op, dy, {dy.shape()});
  const Tensor statistics = sweep(kernel.forward, Result::y, {q, k, {}, {}, v}, y);
  const Tensor deltas = sum(std::move(y) * dy, -1);
  sweep(kernel.forward, Result::dq, {q, k, dy, v, k, statistics, deltas}, call.outputs[0]);
  sweep(kernel.forward, Result::dk, {k, q, v, dy, q, statistics, deltas}, call.outputs[1]);
  sweep(kernel.forward, Result::dv, {k, q, {}, {}, dy, statistics}, call.outputs[2]);
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = reals, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
