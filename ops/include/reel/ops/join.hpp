#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <reel/tensor.hpp>

/// Ops between one tensor and a list of them. Tensors of different dtypes are promoted to one.
namespace reel {

/// The tensors one after the other along `axis`. Their other sizes must agree.
REEL_API Tensor concat(const std::vector<Tensor>& tensors, int axis = 0);
/// The same, without the `malloc` of a vector.
REEL_API Tensor concat(std::initializer_list<Tensor> tensors, int axis = 0);

/// Tensors of one shape, side by side along a new axis, which is axis `axis` of the result.
REEL_API Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
/// The same, without the `malloc` of a vector.
REEL_API Tensor stack(std::initializer_list<Tensor> tensors, int axis = 0);

/// `x` cut along `axis` into `count` views of equal size.
REEL_API std::vector<Tensor> split(const Tensor& x, std::int64_t count, int axis = 0);
/// `x` cut along `axis` into views of the given sizes, of which one may be -1 for "the rest".
REEL_API std::vector<Tensor> split(const Tensor& x, const std::vector<std::int64_t>& sizes, int axis = 0);
/// The same. Without this overload, the list `{3}` would be taken for a count.
REEL_API std::vector<Tensor> split(const Tensor& x, std::initializer_list<std::int64_t> sizes, int axis = 0);

/// A view for each index along `axis`, without that axis: the inverse of `stack`.
REEL_API std::vector<Tensor> unstack(const Tensor& x, int axis = 0);

/// The sum of tensors of one shape, from the first to the last.
REEL_API Tensor add_n(const std::vector<Tensor>& tensors);
/// The same, without the `malloc` of a vector.
REEL_API Tensor add_n(std::initializer_list<Tensor> tensors);

}  // namespace reel
