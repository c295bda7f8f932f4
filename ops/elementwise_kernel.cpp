// Type promotion and shape inference for the rows of the element-wise table.

#include <reel/kernels/elementwise.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <reel/default_float.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>

#include "check.hpp"
#include "complex_math.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::Domain;
using kernels::Row;

constexpr DTypeSet accepted(Domain domain) {
  switch (domain) {
    case Domain::real:
      return dtypes::floats;
    case Domain::number:
      return dtypes::wide_numbers;
    case Domain::logic:
      return {DType::boolean};
    case Domain::bits:
      return dtypes::indices | DTypeSet{DType::boolean};
    case Domain::integer:
      return dtypes::indices;
    case Domain::comparison:
    case Domain::choice:
      return dtypes::wide_numbers | DTypeSet{DType::boolean};
  }
  return {};
}

/// The first operand that shares the others' dtype.
int first_value(const Row& row) { return row.domain == Domain::choice ? 1 : 0; }

DType promoted(const Row& row, std::span<const Operand> values) {
  DType dtype = row.domain == Domain::real                                      ? DType::float32
                : row.domain == Domain::number || row.domain == Domain::integer ? DType::int32
                                                                                : DType::boolean;
  for (const Operand& operand : values) {
    if (operand.dtype() != dtype) dtype = promote_types(dtype, operand.dtype(), row.name);
  }
  const auto has_float32 = [](const Operand& x) { return !x.is_number() && x.dtype() == DType::float32; };
  return dtype != DType::float32 || std::ranges::any_of(values, has_float32) ? dtype : default_float();
}

/// Refuses a C++ number that the integers of `dtype` would not get exactly.
void check_fits(const Row& row, double number, DType dtype) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (dtype == DType::int32 && (number < Limits::min() || number > Limits::max()))
    fail(row.name, "the number ", number, " does not fit int32");
  // An operand holds its number as a double.
  if (dtype == DType::int64 && std::abs(number) >= 0x1p53)
    fail(row.name, "the number ", number, " has more than 53 bits; pass it as a tensor");
}

}  // namespace

TensorSpec kernels::Elementwise::infer(Inputs inputs) const {
  const Row& row = row_of(formula);
  if (inputs.size() != row.arity)
    fail(row.name, "there are ", inputs.size(), " operands; expected ", row.arity);
  if (row.domain == Domain::choice)
    detail::check_dtype(row.name, "the condition", inputs[0], {DType::boolean});
  if (!accepted(row.domain).contains(dtype))
    fail(row.name, "an operand is ", dtype, "; expected ", accepted(row.domain));
  TensorSpec spec{{}, row.domain == Domain::comparison ? DType::boolean : dtype};
  for (int i = 0; i < row.arity; ++i) {
    if (!inputs.has(i)) continue;
    if (i >= first_value(row) && inputs[i].dtype() != dtype)
      detail::check_dtype(row.name, "an operand", inputs[i], {dtype});
    if (spec.shape.empty()) {
      spec.shape = inputs[i].shape();
    } else if (spec.shape != inputs[i].shape()) {
      spec.shape = broadcast_shapes(spec.shape, inputs[i].shape(), row.name);
    }
  }
  return spec;
}

Tensor detail::apply(const KernelType& type, kernels::Formula formula, std::span<Operand> operands) {
  const Row& row = row_of(formula);
  kernels::Elementwise kernel{formula,
                              promoted(row, operands.subspan(static_cast<std::size_t>(first_value(row))))};
  if (dtypes::complexes.contains(kernel.dtype)) [[unlikely]]
    return apply_complex(formula, operands, kernel.dtype);
  std::array<const Tensor*, kernels::max_arity> pointers{};
  bool any_tensor = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Tensor& tensor = operands[i].tensor();
    pointers[i] = &tensor;
    if (tensor.defined()) {
      any_tensor = true;
      if (tensor.dtype() != kernel.dtype && static_cast<int>(i) >= first_value(row))
        tensor = cast(tensor, kernel.dtype);
    } else {
      kernel.constants[i] = operands[i].number();
      if (dtypes::indices.contains(kernel.dtype)) check_fits(row, kernel.constants[i], kernel.dtype);
    }
  }
  if (!any_tensor) operands[0].tensor() = full({}, kernel.constants[0], {.dtype = kernel.dtype});

  const Inputs inputs(std::span(pointers.data(), operands.size()));
  const TensorSpec spec = kernel.infer(inputs);
  Tensor result;
  dispatch({type, &kernel, inputs, {&result, 1}}, &spec, (1U << operands.size()) - 1, nullptr);
  return result;
}

const detail::KernelType& detail::row_type(kernels::Formula formula) noexcept {
  static constexpr std::array types{
#define REEL_ROW(Type, ...) &kernel_type<kernels::Type>,
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
  };
  return *types[static_cast<std::size_t>(formula)];
}

std::optional<kernels::Formula> detail::formula_of(const KernelType& type) {
  const auto* row = std::ranges::find(kernels::rows, type.name, &Row::name);
  if (row == kernels::rows.end()) return {};
  return static_cast<kernels::Formula>(row - kernels::rows.begin());
}

Tensor detail::apply(kernels::Formula formula, std::span<Operand> operands) {
  return apply(row_type(formula), formula, operands);
}

}  // namespace reel
