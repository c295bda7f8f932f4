#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <reel/detail/fallback.hpp>
#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

// What the ops that work with indices share. Where a result's shape depends on the data, the indices are
// worked out on the host, and the values move by `gather`: they stay on their device, and have its gradient.
namespace reel::detail {

/// The narrower dtype that holds every index below `bound`.
constexpr DType index_dtype(std::int64_t bound) { return bound <= INT32_MAX ? DType::int32 : DType::int64; }

/// The elements of an int32 or int64 vector.
std::vector<std::int64_t> read_indices(std::string_view op, std::string_view role, const Tensor& tensor);

/// The elements of an int32 or int64 vector, which must be sorted and not negative.
std::vector<std::int64_t> read_sorted(std::string_view op, std::string_view role, const Tensor& tensor);

/// The row-major positions in `shape` that `coordinates [..., rank]` name, with every one checked.
std::vector<std::int64_t> read_positions(std::string_view op, const Tensor& coordinates, const Shape& shape);

/// `size` zeros. The size comes from the data, so a failure to allocate them is an `OutOfMemory`.
std::vector<std::int64_t> host_vector(std::string_view op, std::int64_t size);

/// Row-major positions in `shape` as coordinates: `[count, rank]`.
Tensor coordinates(std::string_view op, const std::vector<std::int64_t>& positions, const Shape& shape,
                   const Device& device, DType dtype = DType::int32);

/// `values` as a vector of `dtype`, which they must fit.
Tensor index_vector(std::string_view op, const std::vector<std::int64_t>& values, const Device& device,
                    DType dtype = DType::int32);

/// The slices of `x` along `axis` at indices that are in range.
Tensor pick(const Tensor& x, const std::vector<std::int64_t>& indices, int axis = 0);

/// `fill` in the given shape, with the dtype and device of `values`.
Tensor filler(std::string_view op, const Operand& fill, const Tensor& values, const Shape& shape);

/// `tensor_scatter_update`, under the name `op`.
Tensor overwrite(std::string_view op, Tensor x, const Tensor& indices, const Tensor& updates);

}  // namespace reel::detail
