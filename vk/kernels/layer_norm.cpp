#include <reel/kernels/layer_norm.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// The rows of x and their statistics, which every shader of a layer normalization starts from.
class Rows {
 public:
  Rows(std::string_view op, const Tensor& x, double epsilon, bool center)
      : x_(x), center_(center), statistics_(scratch(op, x, {{count(), 3}})) {
    if (count() == 0) return;
    Launch(op, x, spirv::layer_norm_statistics,
           {.x = x, .statistics = statistics_, .columns = columns(), .center = center, .epsilon = epsilon})
        .fold({count(), columns(), true});
  }

  std::int64_t columns() const { return x_.shape().back(); }
  std::int64_t count() const { return x_.size() / columns(); }

  spirv::common::LayerNorm arguments() const {
    return {.x = x_, .statistics = statistics_, .columns = columns(), .center = center_};
  }

 private:
  Tensor x_;
  bool center_;
  Tensor statistics_;
};

void layer_norm(const kernels::LayerNorm& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& scale = optional(call.inputs, 1);
  const Tensor& offset = optional(call.inputs, 2);
  const Rows rows(kernels::LayerNorm::name, x, kernel.epsilon, kernel.center);
  Launch(kernels::LayerNorm::name, x, spirv::layer_norm,
         {.layer_norm = rows.arguments(), .scale = scale, .offset = offset, .y = call.outputs[0]})
      .packed(packs(rows.columns(), {&x, &scale, &offset}))
      .run(x.size());
}

void layer_norm_grad(const kernels::LayerNormGrad& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::LayerNormGrad::name;
  const Tensor& dy = call.inputs[0];
  const Tensor& x = call.inputs[1];
  const Tensor& scale = optional(call.inputs, 2);
  const Rows rows(op, x, kernel.epsilon, kernel.center);
  Launch(op, x, spirv::layer_norm_grad_columns,
         {.layer_norm = rows.arguments(), .dy = dy, .dscale = call.outputs[1], .doffset = call.outputs[2]})
      .fold({rows.columns(), rows.count()});
  if (rows.count() == 0) return;
  const Tensor means = scratch(op, x, {{rows.count(), 2}});
  Launch(op, x, spirv::layer_norm_grad_rows,
         {.layer_norm = rows.arguments(), .dy = dy, .scale = scale, .means = means})
      .fold({rows.count(), rows.columns(), true});
  Launch(op, x, spirv::layer_norm_grad,
         {.layer_norm = rows.arguments(), .dy = dy, .scale = scale, .means = means, .dx = call.outputs[0]})
      .packed(packs(rows.columns(), {&dy, &x, &scale}))
      .run(x.size());
}

}  // namespace

void add_layer_norm_kernels(KernelTable& table) {
  table.add<kernels::LayerNorm>(layer_norm, {.dtypes = reals});
  table.add<kernels::LayerNormGrad>(layer_norm_grad, {.dtypes = reals});
}

}  // namespace reel::vk
