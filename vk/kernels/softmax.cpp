#include <reel/kernels/softmax.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void softmax(const kernels::Softmax& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const std::int64_t columns = x.shape().back();
  for_each_stretch(x.size() / columns, {&x, &y}, [&](const Stretch& s) {
    Launch(kernels::Softmax::name, x, spirv::softmax,
           {.x = s(x), .y = s(y), .last_axis = {columns}, .logarithm = kernel.log})
        .packed(packs(columns, {&x, &y}))
        .fold(last_axis_fold(s.rows, columns));
  });
}

void softmax_grad(const kernels::SoftmaxGrad& kernel, const KernelCall& call) {
  const Tensor& dy = call.inputs[0];
  const Tensor& y = call.inputs[1];
  const Tensor& dx = call.outputs[0];
  const std::int64_t columns = y.shape().back();
  for_each_stretch(y.size() / columns, {&dy, &y, &dx}, [&](const Stretch& s) {
    Launch(kernels::SoftmaxGrad::name, y, spirv::softmax_grad,
           {.dy = s(dy), .y = s(y), .dx = s(dx), .last_axis = {columns}, .logarithm = kernel.log})
        .packed(packs(columns, {&dy, &y, &dx}))
        .fold(last_axis_fold(s.rows, columns));
  });
}

void cross_entropy(const kernels::CrossEntropy& /*kernel*/, const KernelCall& call) {
  const Tensor& logits = call.inputs[0];
  const Tensor& labels = call.inputs[1];
  const Tensor& slopes = call.outputs[1];
  const std::int64_t columns = logits.shape().back();
  for_each_stretch(labels.size(), {&logits, &labels, &slopes}, [&](const Stretch& s) {
    Launch(kernels::CrossEntropy::name, logits, spirv::softmax_cross_entropy,
           {.logits = s(logits),
            .labels = s(labels),
            .losses = s(call.outputs[0]),
            .slopes = s(slopes),
            .last_axis = {columns}})
        .packed(packs(columns, {&logits, &slopes}))
        .fold(last_axis_fold(s.rows, columns));
  });
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add<kernels::Softmax>(softmax, {.dtypes = reals});
  table.add<kernels::SoftmaxGrad>(softmax_grad, {.dtypes = reals});
  table.add<kernels::CrossEntropy>(cross_entropy, {.dtypes = reals | dtypes::indices});
}

}  // namespace reel::vk
