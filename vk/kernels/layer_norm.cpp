#include <reel/kernels/layer_norm.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// The rows of x and their statistics, which every shader of a layer normalization starts from.
class Rows {
 public:
  Rows(std::string_view op, const Tensor& x, double epsilon, bool center)
      : op_(op), x_(x), center_(center), statistics_(scratch(op, x, {{count(), 2}})) {
    if (count() == 0) return;
    Launch(op, x, spirv::layer_norm_statistics)
        .inputs(x)
        .outputs(statistics_)
        .parameters(columns(), center, epsilon)
        .fold({count(), columns(), true});
  }

  std::int64_t columns() const { return x_.shape().back(); }
  std::int64_t count() const { return x_.size() / columns(); }

  /// A launch with what spirv/layer_norm.glsl declares.
  Launch launch(const Shader& shader) const {
    Launch result(op_, x_, shader);
    result.inputs(x_, statistics_).parameters(Divisor{columns()}, center_);
    return result;
  }

 private:
  std::string_view op_;
  Tensor x_;
  bool center_;
  Tensor statistics_;
};

void layer_norm(const kernels::LayerNorm& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& scale = optional(call.inputs, 1);
  const Tensor& offset = optional(call.inputs, 2);
  const Rows rows(kernels::LayerNorm::name, x, kernel.epsilon, kernel.center);
  rows.launch(spirv::layer_norm)
      .inputs(scale, offset)
      .outputs(call.outputs[0])
      .packed(packs(rows.columns(), {&x, &scale, &offset}))
      .run(x.size());
}

void layer_norm_grad(const kernels::LayerNormGrad& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::LayerNormGrad::name;
  const Tensor& dy = call.inputs[0];
  const Tensor& x = call.inputs[1];
  const Tensor& scale = optional(call.inputs, 2);
  const Rows rows(op, x, kernel.epsilon, kernel.center);
  rows.launch(spirv::layer_norm_grad_columns)
      .inputs(dy)
      .outputs(call.outputs[1], call.outputs[2])
      .fold({rows.columns(), rows.count()});
  if (rows.count() == 0) return;
  const Tensor means = scratch(op, x, {{rows.count(), 2}});
  rows.launch(spirv::layer_norm_grad_rows)
      .inputs(dy, scale)
      .outputs(means)
      .fold({rows.count(), rows.columns(), true});
  rows.launch(spirv::layer_norm_grad)
      .inputs(dy, scale, means)
      .outputs(call.outputs[0])
      .packed(packs(rows.columns(), {&dy, &x, &scale}))
      .run(x.size());
}

}  // namespace

void add_layer_norm_kernels(KernelTable& table) {
  table.add<kernels::LayerNorm>(layer_norm, {.dtypes = reals});
  table.add<kernels::LayerNormGrad>(layer_norm_grad, {.dtypes = reals});
}

}  // namespace reel::vk
