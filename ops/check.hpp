#pragma once

#include <initializer_list>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/kernel.hpp>
#include <reel/tensor.hpp>

// What the ops' validation has in common. `op` is the name that errors are reported under, and `role` what
// the op's documentation calls the tensor.
namespace reel::detail {

void check_dtype(std::string_view op, std::string_view role, const Tensor& tensor, DTypeSet allowed);
void check_shape(std::string_view op, std::string_view role, const Tensor& tensor, const Shape& expected);
void check_min_rank(std::string_view op, std::string_view role, const Tensor& tensor, int rank);
void check_one_device(std::string_view op, const Tensor& a, const Tensor& b);

/// The dtype that every input that is present must have, which must be in `allowed`.
DType common_dtype(std::string_view op, Inputs inputs, DTypeSet allowed);

/// The dtype in which a real-valued op computes on these tensors; absent ones are passed over.
DType real_dtype(std::string_view op, std::initializer_list<const Tensor*> tensors);

/// `tensor` as a float: integers and bools become `default_float()`.
Tensor to_real(std::string_view op, const Tensor& tensor);

/// `cast`, which lets an absent tensor through.
Tensor cast_optional(const Tensor& tensor, DType dtype);

/// `y + bias`, where `bias` must broadcast to the shape of `y`.
Tensor add_bias(std::string_view op, Tensor y, Tensor bias);

}  // namespace reel::detail
