#include <reel/ops/complex.hpp>

#include <utility>

#include <reel/default_float.hpp>
#include <reel/kernels/complex.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

using detail::fail;

DType complex_of(DType parts) { return parts == DType::float64 ? DType::complex128 : DType::complex64; }

bool has_parts(const Tensor& z) { return dtypes::complexes.contains(z.dtype()); }

/// The layout of the real parts of `z`, counted in floats.
Layout real_parts(const Tensor& z) {
  Layout layout = z.layout();
  for (std::int64_t& stride : layout.strides) stride *= 2;
  layout.offset *= 2;
  return layout;
}

/// Whether the pairs along the last axis of `x` are adjacent, and aligned as complex numbers are.
bool lies_in_pairs(const Tensor& x) {
  for (int axis = 0; axis < x.rank() - 1; ++axis) {
    if (x.shape()[axis] > 1 && x.strides()[axis] % 2 != 0) return false;
  }
  return x.strides().back() == 1 && x.layout().offset % 2 == 0;
}

template <Kernel K>
Tensor recorded(const K& kernel, const Tensor& x, Tensor y) {
  record(kernel, {&x, 1}, {&y, 1});
  return y;
}

Tensor part(const kernels::ComplexPart& kernel, const Tensor& z) { return recorded(kernel, z, kernel.of(z)); }

}  // namespace

TensorSpec kernels::Complex::infer(Inputs inputs) {
  const DType parts = detail::common_dtype(name, inputs, dtypes::floats);
  detail::check_shape(name, "the imaginary part", inputs[1], inputs[0].shape());
  return {inputs[0].shape(), complex_of(parts)};
}

Tensor kernels::ComplexPart::of(const Tensor& z) const {
  detail::check_dtype(name, "z", z, dtypes::complexes);
  Layout layout = real_parts(z);
  layout.offset += imaginary ? 1 : 0;
  return storage::view(z, layout, detail::part_dtype(z.dtype()), name);
}

Tensor complex(Operand re, Operand im) {
  constexpr std::string_view op = kernels::Complex::name;
  const DType parts =
      re.is_number() && im.is_number() ? default_float() : promote_types(re.dtype(), im.dtype(), op);
  return complex(std::move(re), std::move(im), promote_types(parts, DType::complex64, op));
}

Tensor complex(Operand re, Operand im, DType dtype) {
  constexpr std::string_view op = kernels::Complex::name;
  if (dtypes::complexes.contains(promote_types(re.dtype(), im.dtype(), op)))
    fail(op, "the parts are ", re.dtype(), " and ", im.dtype(), "; expected real numbers");
  if (!dtypes::complexes.contains(dtype)) fail(op, "the dtype is ", dtype, "; expected ", dtypes::complexes);
  const Tensor& peer = re.is_number() ? im.tensor() : re.tensor();
  const auto floats = [&](const Operand& x) {
    if (!x.is_number()) return cast(x.tensor(), detail::part_dtype(dtype));
    return full({}, x.number(), {detail::part_dtype(dtype), peer.defined() ? peer.device() : Device()});
  };
  const Tensor x = floats(re);
  const Tensor y = floats(im);
  const Shape shape = broadcast_shapes(x.shape(), y.shape(), op);
  return run(kernels::Complex{}, broadcast_to(x, shape), broadcast_to(y, shape));
}

Tensor real(const Tensor& z) { return has_parts(z) ? part({.imaginary = false}, z) : z; }

Tensor imag(const Tensor& z) { return has_parts(z) ? part({.imaginary = true}, z) : zeros_like(z); }

Tensor conj(const Tensor& z) { return has_parts(z) ? complex(real(z), -imag(z), z.dtype()) : z; }

Tensor view_as_real(const Tensor& z) {
  constexpr std::string_view op = kernels::ViewAsReal::name;
  detail::check_dtype(op, "z", z, dtypes::complexes);
  if (z.rank() == max_rank) fail(op, "shape ", z.shape(), " has the most axes that a tensor can have");
  Layout layout = real_parts(z);
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return recorded(kernels::ViewAsReal{}, z, storage::view(z, layout, detail::part_dtype(z.dtype()), op));
}

Tensor view_as_complex(const Tensor& x) {
  constexpr std::string_view op = kernels::ViewAsComplex::name;
  detail::check_dtype(op, "x", x, dtypes::floats);
  if (x.rank() == 0 || x.shape().back() != 2) fail(op, "x has shape ", x.shape(), "; expected [..., 2]");
  const Tensor pairs = lies_in_pairs(x) ? x : run(kernels::Copy{}, x);
  const int rank = x.rank() - 1;
  Layout layout{x.shape().slice(0, rank), pairs.strides().slice(0, rank), pairs.layout().offset / 2};
  for (std::int64_t& stride : layout.strides) stride /= 2;
  return recorded(kernels::ViewAsComplex{}, pairs, storage::view(pairs, layout, complex_of(x.dtype()), op));
}

}  // namespace reel
