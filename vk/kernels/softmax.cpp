#include <reel/kernels/softmax.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// The greatest element m of each row, and the sum of exp(x - m).
Tensor statistics(std::string_view op, const Tensor& x) {
  const std::int64_t columns = x.shape().back();
  const std::int64_t rows = x.size() / columns;
  Tensor result = scratch(op, x, {{rows, 2}});
  Launch(op, x, spirv::softmax_statistics, {.x = x, .statistics = result, .columns = columns})
      .fold({rows, columns, true});
  return result;
}

void softmax(const kernels::Softmax& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::Softmax::name;
  const Tensor& x = call.inputs[0];
  const Tensor rows = statistics(op, x);
  Launch(op, x, spirv::softmax,
         {.x = x,
          .statistics = rows,
          .y = call.outputs[0],
          .columns = x.shape().back(),
          .logarithm = kernel.log})
      .packed(packs(x.shape().back(), {&x}))
      .run(x.size());
}

void softmax_grad(const kernels::SoftmaxGrad& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::SoftmaxGrad::name;
  const Tensor& dy = call.inputs[0];
  const Tensor& y = call.inputs[1];
  const std::int64_t columns = y.shape().back();
  const Tensor sums = scratch(op, y, {{y.size() / columns}});
  Launch(op, y, spirv::softmax_grad_sums,
         {.dy = dy, .y = kernel.log ? Tensor() : y, .sums = sums, .columns = columns})
      .fold({sums.size(), columns, true});
  Launch(op, y, spirv::softmax_grad,
         {.dy = dy, .y = y, .sums = sums, .dx = call.outputs[0], .columns = columns, .logarithm = kernel.log})
      .packed(packs(columns, {&dy, &y}))
      .run(y.size());
}

void cross_entropy(const kernels::CrossEntropy& /*kernel*/, const KernelCall& call) {
  constexpr std::string_view op = kernels::CrossEntropy::name;
  const Tensor& logits = call.inputs[0];
  const Tensor rows = statistics(op, logits);
  Launch(op, logits, spirv::softmax_cross_entropy,
         {.logits = logits,
          .statistics = rows,
          .labels = call.inputs[1],
          .losses = call.outputs[0],
          .slopes = call.outputs[1],
          .columns = logits.shape().back()})
      .run(logits.size());
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add<kernels::Softmax>(softmax, {.dtypes = reals});
  table.add<kernels::SoftmaxGrad>(softmax_grad, {.dtypes = reals});
  table.add<kernels::CrossEntropy>(cross_entropy, {.dtypes = reals | dtypes::indices});
}

}  // namespace reel::vk
