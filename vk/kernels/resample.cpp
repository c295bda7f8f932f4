#include <reel/kernels/resample.hpp>

#include <span>

#include <reel/ops/create.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void resample(const kernels::Resample& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const kernels::ResampleMatrix matrix(kernel, call.backend.pool());
  const auto upload = [&](const auto& values, std::int64_t count, DType dtype) {
    return tensor(std::span(values.data(), static_cast<std::size_t>(count)), {dtype, y.device()});
  };
  const Tensor starts = upload(matrix.starts, matrix.rows + 1, DType::int32);
  const Tensor columns = upload(matrix.columns, matrix.entries, DType::int32);
  const Tensor weights = upload(matrix.weights, matrix.entries, DType::float32);
  Launch(kernels::Resample::name, y, spirv::resample,
         {.x = call.inputs[0],
          .starts = starts,
          .columns = columns,
          .weights = weights,
          .y = y,
          .inner = y.shape().slice(kernel.axis + 1, y.rank()).product(),
          .rows = matrix.rows,
          .in_length = call.inputs[0].shape(kernel.axis)})
      .fold({y.size(), matrix.longest_row});
}

}  // namespace

void add_resample_kernels(KernelTable& table) {
  table.add<kernels::Resample>(resample, {.dtypes = {DType::float32}});
}

}  // namespace reel::vk
