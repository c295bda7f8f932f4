#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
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

/// The tensors of either kernel, for some of the heads. All have the same leading axes, and the bias has the
/// shape of the scores. Those from y on are dense.
struct Heads {
  Tensor q, k, v, bias, dy, y, statistics, deltas{}, dq{}, dk{}, dv{};
  /// The number of the first, among all.
  std::int64_t first = 0;

  auto tensors() { return std::array{&q, &k, &v, &bias, &dy, &y, &statistics, &deltas, &dq, &dk, &dv}; }
  Shape leading() const { return q.shape().slice(0, q.rank() - 2); }
  AttentionShape shape() const {
    return {leading().product(), q.shape(-2), k.shape(-2), q.shape(-1), v.shape(-1)};
  }
};

/// Calls `f` with as many heads at a time as can be bound.
template <class F>
void for_bindable_heads(Heads heads, const F& f) {
  const Shape leading = heads.leading();
  const auto* outermost = std::ranges::find_if(leading, [](std::int64_t size) { return size > 1; });
  if (outermost == leading.end() ||
      std::ranges::all_of(heads.tensors(), [](const Tensor* x) { return fits(*x); }))
    return f(heads);
  const int axis = static_cast<int>(outermost - leading.begin()) - heads.q.rank();
  std::int64_t first = heads.first;
  for (const int which : {0, 1}) {
    Heads part = heads;
    for (Tensor* x : part.tensors()) *x = half(*x, axis, which);
    part.first = std::exchange(first, first + part.leading().product());
    for_bindable_heads(std::move(part), f);
  }
}

/// What spirv/common/attention.glsl declares.
class Sweep {
 public:
  Sweep(const kernels::Attention& kernel, const Heads& heads, const AttentionPlan& plan)
      : kernel_(kernel), heads_(heads), plan_(plan) {
    const std::array matrices{&heads.q, &heads.k, &heads.v, &heads.bias, &heads.dy};
    for (int axis = 0; axis < heads.q.rank() - 2; ++axis) {
      AnyWalk::Axis step{heads.q.shape()[axis]};
      std::ranges::transform(matrices, step.strides.begin(),
                             [&](const Tensor* x) { return x->defined() ? x->strides()[axis] : 0; });
      walk_.add(step);
    }
  }

  static spirv::common::Matrix matrix_of(const Tensor& x) {
    if (!x.defined()) return {.row_stride = 0, .column_stride = 0};
    return {.row_stride = x.strides()[x.rank() - 2], .column_stride = x.strides().back()};
  }

  bool is_packed() const {
    return std::ranges::all_of(std::array{&heads_.q, &heads_.k, &heads_.v, &heads_.dy}, [](const Tensor* x) {
      return !x->defined() || (x->strides().back() == 1 && packs(x->shape().back(), {x}) &&
                               has_aligned_rows(*x, x->rank() - 1));
    });
  }

  /// None for products thinner than a matrix, which wait for memory and would only lose digits.
  std::optional<MatrixShape> matrix_units() const {
    const AttentionShape shape = heads_.shape();
    const bool suits = std::min({shape.queries, shape.keys, shape.depth, shape.width}) >= stage_depth;
    return kernel_.precision == Precision::float16 && suits ? traits_of(heads_.y).matrix_units : std::nullopt;
  }

  spirv::common::Attention arguments() const {
    const MatrixShape units = matrix_units().value_or(MatrixShape());
    const kernels::Dropout dropout{kernel_.rate};
    const AttentionShape shape = heads_.shape();
    return {.q = heads_.q,
            .k = heads_.k,
            .v = heads_.v,
            .bias = heads_.bias,
            .queries = shape.queries,
            .keys = shape.keys,
            .depth = shape.depth,
            .width = shape.width,
            .scale = kernel_.scale,
            .causal = kernel_.causal,
            .causal_offset = kernel_.causal_offset,
            .first_head = heads_.first,
            .threshold = dropout.threshold(),
            .keep_factor = dropout.factor(),
            .philox = philox_of(kernel_.stream),
            .own_rows = plan_.own_rows,
            .chunks = plan_.chunks,
            .drops = kernel_.rate > 0,
            .matrix_shape = {.matrix_rows = units.m, .matrix_columns = units.n, .matrix_depth = units.k},
            .q_matrix = matrix_of(heads_.q),
            .k_matrix = matrix_of(heads_.k),
            .v_matrix = matrix_of(heads_.v),
            .bias_matrix = matrix_of(heads_.bias),
            .heads = walk_};
  }

 private:
  const kernels::Attention& kernel_;
  const Heads& heads_;
  const AttentionPlan& plan_;
  Walk<5> walk_;
};

/// Fills y and the statistics.
void attend(const kernels::Attention& kernel, const Heads& heads) {
  const AttentionShape shape = heads.shape();
  const AttentionPlan plan = plan_attention(shape, traits_of(heads.y));
  const Sweep sweep(kernel, heads, plan);
  const std::int64_t rows = shape.heads * shape.queries;
  const std::int64_t part_keys = round_up(ceil_div(shape.keys, plan.parts), attention_tile);
  const bool is_split = plan.parts > 1;
  const Tensor y = is_split ? scratch(attention_op, heads.y, {{plan.parts, heads.y.size()}}) : heads.y;
  Tensor statistics;
  for (std::int64_t begin = 0; begin < part_keys; begin += plan.sweep) {
    const std::int64_t end = std::min(begin + plan.sweep, part_keys);
    const bool is_final = !is_split && end == part_keys;
    const Tensor earlier = std::exchange(
        statistics, is_final ? heads.statistics : scratch(attention_op, y, {{plan.parts, rows, 2}}));
    Launch(attention_op, y, spirv::attention,
           {.attention = sweep.arguments(),
            .earlier_statistics = earlier,
            .statistics = statistics,
            .y = y,
            .part_keys = part_keys,
            .sweep_begin = begin,
            .sweep_end = end,
            .slices = plan.slices,
            .query_tiles = plan.own_tiles,
            .head_count = shape.heads})
        .packed(sweep.is_packed())
        .on_matrix_units(sweep.matrix_units())
        .run_groups(plan.parts * shape.heads * plan.own_tiles * plan.slices, plan.row_cost * (end - begin));
  }
  if (!is_split) return;
  Launch(attention_op, y, spirv::attention_merge,
         {.parts = y,
          .part_statistics = statistics,
          .y = heads.y,
          .statistics = heads.statistics,
          .part_count = plan.parts,
          .rows = rows,
          .width = shape.width})
      .packed(packs(shape.width, {&heads.y}))
      .run(heads.y.size(), plan.parts * element_cost);
}

void attend_backward(const kernels::Attention& kernel, const Heads& heads) {
  const AttentionShape shape = heads.shape();
  const AttentionPlan plan = plan_attention_grad(shape, traits_of(heads.y));
  const Sweep sweep(kernel, heads, plan);
  const Tensor copies =
      plan.parts > 1 ? scratch(attention_op, heads.y, {{plan.parts, heads.dq.size()}}) : heads.dq;
  for (std::int64_t tile = 0; tile < plan.own_tiles; tile += plan.parts) {
    for (std::int64_t begin = 0; begin < shape.queries; begin += plan.sweep) {
      const std::int64_t end = std::min(begin + plan.sweep, shape.queries);
      Launch(attention_op, heads.y, spirv::attention_grad,
             {.attention = sweep.arguments(),
              .dy = heads.dy,
              .statistics = heads.statistics,
              .deltas = heads.deltas,
              .dq = copies,
              .dk = heads.dk,
              .dv = heads.dv,
              .dy_matrix = Sweep::matrix_of(heads.dy),
              .first_tile = tile,
              .sweep_begin = begin,
              .sweep_end = end,
              .slices = plan.slices,
              .head_count = shape.heads})
          .packed(sweep.is_packed())
          .on_matrix_units(sweep.matrix_units())
          .run_groups(std::min(plan.parts, plan.own_tiles - tile) * shape.heads * plan.slices,
                      plan.row_cost * round_up(end - begin, attention_tile));
    }
  }
  if (plan.parts == 1) return;
  Walk<2> elements;
  Walk<1> parts;
  elements.add({heads.dq.size(), {1, 1}});
  parts.add({plan.parts, {heads.dq.size()}});
  reduce_along(attention_op, Reduction::sum, copies, elements, parts, heads.dq);
}

/// Those of the first four inputs. Without a depth, q and k are a column of zeros, so that there is something
/// to read.
Heads heads_of(Inputs inputs) {
  const Shape rows = inputs[0].shape().slice(0, inputs[0].rank() - 1);
  const auto factor = [](const Tensor& x) {
    return x.shape(-1) > 0 ? x : zeros(x.shape().slice(0, x.rank() - 1).concat(1), {.device = x.device()});
  };
  const Tensor bias = inputs.has(3) ? broadcast_to(inputs[3], rows.concat(inputs[1].shape(-2))) : Tensor();
  return {factor(inputs[0]), factor(inputs[1]), inputs[2], bias, {}, {}, {}};
}

void fill_forward(const kernels::Attention& kernel, Heads& heads) {
  if (heads.statistics.size() == 0)
    heads.statistics = scratch(attention_op, heads.y, {heads.leading().concat({heads.q.shape(-2), 2})});
  for_bindable_heads(heads, [&](const Heads& some) { attend(kernel, some); });
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  if (call.outputs[0].size() == 0) return;
  Heads heads = heads_of(call.inputs);
  heads.y = call.outputs[0];
  heads.statistics = call.outputs[1];
  fill_forward(kernel, heads);
}

void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  if (call.inputs[4].size() == 0) {
    for (const Tensor& gradient : call.outputs) {
      if (gradient.size() > 0) call.backend.copy(zeros_like(gradient), gradient);
    }
    return;
  }
  Heads heads = heads_of(call.inputs);
  heads.y = kernel.saves ? call.inputs[5] : scratch(attention_op, heads.q, {call.inputs[5].shape()});
  heads.statistics = storage::dense(call.inputs[6]);
  if (!kernel.saves) fill_forward(kernel, heads);
  heads.dy = call.inputs[4];
  heads.deltas = sum(heads.y * heads.dy, -1, {.keep_dims = true});
  const bool has_depth = call.inputs[0].shape(-1) > 0;
  heads.dq = has_depth ? call.outputs[0] : zeros_like(heads.q);
  heads.dk = has_depth ? call.outputs[1] : zeros_like(heads.k);
  heads.dv = call.outputs[2];
  for_bindable_heads(heads, [&](const Heads& some) { attend_backward(kernel, some); });
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = reals, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
