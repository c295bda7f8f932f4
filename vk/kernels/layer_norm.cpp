#include <reel/kernels/layer_norm.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// Fills whichever of `y` and `statistics` is defined.
template <class K>
void normalize_rows(const K& kernel, const Tensor& x, const Tensor& scale, const Tensor& offset,
                    const Tensor& y, const Tensor& statistics) {
  const std::int64_t columns = x.shape().back();
  for_each_stretch(x.size() / columns, {&x, &y, &statistics}, [&](const Stretch& s) {
    Launch(K::name, x, spirv::layer_norm,
           {.x = s(x),
            .scale = scale,
            .offset = offset,
            .y = s(y),
            .statistics = s(statistics),
            .last_axis = {columns},
            .center = kernel.center,
            .epsilon = kernel.epsilon})
        .packed(packs(columns, {&x, &scale, &offset, &y}))
        .fold(last_axis_fold(s.rows, columns, y.defined()));
  });
}

void layer_norm(const kernels::LayerNorm& kernel, const KernelCall& call) {
  normalize_rows(kernel, call.inputs[0], optional(call.inputs, 1), optional(call.inputs, 2), call.outputs[0],
                 {});
}

void layer_norm_grad(const kernels::LayerNormGrad& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::LayerNormGrad::name;
  const Tensor& dy = call.inputs[0];
  const Tensor& x = call.inputs[1];
  const Tensor& scale = optional(call.inputs, 2);
  const Tensor& dx = call.outputs[0];
  const std::int64_t columns = x.shape().back();
  const std::int64_t rows = x.size() / columns;
  const Tensor statistics = scratch(op, x, {{rows, 3}});
  normalize_rows(kernel, x, {}, {}, {}, statistics);
  fold_stretches(columns, rows, 1, {&x, &dy, &statistics}, [&](const Stretch& s) {
    return Launch(op, x, spirv::layer_norm_grad_columns,
                  {.layer_norm = {.dy = s(dy), .x = s(x), .statistics = s(statistics)},
                   .dscale = call.outputs[1],
                   .doffset = call.outputs[2],
                   .columns = columns});
  });
  for_each_stretch(rows, {&x, &dy, &statistics, &dx}, [&](const Stretch& s) {
    Launch(op, x, spirv::layer_norm_grad,
           {.layer_norm = {.dy = s(dy), .x = s(x), .statistics = s(statistics)},
            .scale = scale,
            .dx = s(dx),
            .last_axis = {columns},
            .per_column = 1 / static_cast<double>(columns),
            .center = kernel.center})
        .packed(packs(columns, {&dy, &x, &scale, &dx}))
        .fold(last_axis_fold(s.rows, columns));
  });
}

}  // namespace

void add_layer_norm_kernels(KernelTable& table) {
  table.add<kernels::LayerNorm>(layer_norm, {.dtypes = reals});
  table.add<kernels::LayerNormGrad>(layer_norm_grad, {.dtypes = reals});
}

}  // namespace reel::vk
