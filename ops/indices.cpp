#include "indices.hpp"

#include <complex>
#include <new>
#include <utility>

#include <reel/detail/chosen_device.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel::detail {

std::vector<std::int64_t> read_indices(std::string_view op, std::string_view role, const Tensor& tensor) {
  check_dtype(op, role, tensor, dtypes::indices);
  if (tensor.rank() != 1) fail(op, role, " has shape ", tensor.shape(), "; expected rank 1");
  count_host_work(op, tensor);
  return tensor.to_vector<std::int64_t>();
}

std::vector<std::int64_t> read_sorted(std::string_view op, std::string_view role, const Tensor& tensor) {
  std::vector<std::int64_t> values = read_indices(op, role, tensor);
  std::int64_t least = 0;
  for (const std::int64_t value : values) {
    if (value < least)
      fail(op, role, " must be sorted and not negative, but ", value, " is less than ", least);
    least = value;
  }
  return values;
}

std::vector<std::int64_t> read_positions(std::string_view op, const Tensor& coordinates, const Shape& shape) {
  count_host_work(op, coordinates);
  // On the host, where they are going anyway, and where a position can have 64 bits.
  return run(kernels::FlatIndex{shape, op}, coordinates.to(host_device({}))).to_vector<std::int64_t>();
}

std::vector<std::int64_t> host_vector(std::string_view op, std::int64_t size) {
  try {
    return std::vector<std::int64_t>(static_cast<std::size_t>(size));
  } catch (const std::bad_alloc&) {
    fail<OutOfMemory>(op, "no memory for ", size, " indices");
  }
}

Tensor coordinates(std::string_view op, const std::vector<std::int64_t>& positions, const Shape& shape,
                   const Device& device, DType dtype) {
  const Strides strides = dense_strides(shape);
  std::vector<std::int64_t> all = host_vector(op, std::ssize(positions) * shape.size());
  auto next = all.begin();
  for (const std::int64_t position : positions) {
    for (int axis = 0; axis < shape.size(); ++axis) *next++ = position / strides[axis] % shape[axis];
  }
  return reshape(index_vector(op, all, device, dtype), {positions.size(), shape.size()});
}

Tensor index_vector(std::string_view op, const std::vector<std::int64_t>& values, const Device& device,
                    DType dtype) {
  for (const std::int64_t value : values) {
    if (dtype == DType::int32 && !std::in_range<std::int32_t>(value))
      fail(op, "the index ", value, " does not fit int32");
  }
  return tensor(values, {dtype, device});
}

Tensor pick(const Tensor& x, const std::vector<std::int64_t>& indices, int axis) {
  return gather(x, tensor(indices, {index_dtype(x.shape(axis)), x.device()}), {.axis = axis});
}

Tensor filler(std::string_view op, const Operand& fill, const Tensor& values, const Shape& shape) {
  if (fill.is_number() && fill.dtype() == DType::complex64) {
    const DType dtype = values.dtype() == DType::complex128 ? DType::complex128 : DType::complex64;
    return filler(op, tensor(fill.complex_number(), {dtype, values.device()}), values, shape);
  }
  if (fill.is_number())
    return broadcast_to(full({}, fill.number(), {values.dtype(), values.device()}), shape);
  check_one_device(op, values, fill.tensor());
  check_dtype(op, "the fill value", fill.tensor(), {values.dtype()});
  if (!broadcasts_to(fill.tensor().shape(), shape))
    fail(op, "a fill value of shape ", fill.tensor().shape(), " does not broadcast to ", shape);
  return broadcast_to(fill.tensor(), shape);
}

}  // namespace reel::detail
