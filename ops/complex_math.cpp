#include "complex_math.hpp"

#include <algorithm>
#include <complex>
#include <utility>

#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "activation.hpp"
#include "check.hpp"

namespace reel {
namespace {

using kernels::Formula;

bool is_complex(const Operand& x) { return dtypes::complexes.contains(x.dtype()); }

/// `complex`, as precise as its parts.
Tensor of_parts(const Tensor& x, const Tensor& y) {
  const bool wide = x.dtype() == DType::float64 || y.dtype() == DType::float64;
  return complex(x, y, wide ? DType::complex128 : DType::complex64);
}

/// A real or complex tensor with the precision of the complex `dtype`.
Tensor as_precise_as(const Tensor& x, DType dtype) {
  return cast(x, is_complex(x) ? dtype : detail::part_dtype(dtype));
}

// A real operand is never widened to complex: that would cost time, and 0 * inf would make NaNs.
Operand re(const Operand& x) { return x.is_number() ? x : Operand(real(x.tensor())); }
Operand im(const Operand& x) { return is_complex(x) ? Operand(imag(x.tensor())) : Operand(0); }

/// `x + iy` as `scale * (u + iv)`, where `u^2 + v^2` neither overflows nor underflows. The scale is a
/// constant to the tape: the formulas below hold for any scale, so their derivatives are exact too.
struct Scaled {
  Tensor scale;
  Tensor u;
  Tensor v;
  Tensor squared_length;

  static double widest(const Tensor& z) { return z.dtype() == DType::complex128 ? 0x1p1000 : 0x1p100; }

  explicit Scaled(const Tensor& z)
      : scale(clip(maximum(abs(real(stop_gradient(z))), abs(imag(stop_gradient(z)))), 1 / widest(z),
                   widest(z))),
        u(real(z) / scale),
        v(imag(z) / scale),
        squared_length(multiply_add(u, u, square(v))) {}
};

Tensor magnitude(const Tensor& z) {
  const Scaled s(z);
  const Tensor zero = equal(s.squared_length, 0);
  return where(zero, 0, sqrt(where(zero, 1, s.squared_length)) * s.scale);
}

/// Whether the parts of `a` and `b` can be combined in one pass, as the last axis of a real view.
bool pair_up(const Operand& a, const Operand& b) {
  return is_complex(a) && is_complex(b) && std::max(a.tensor().rank(), b.tensor().rank()) < max_rank;
}

Tensor plus(const Operand& a, const Operand& b) {
  if (pair_up(a, b)) return view_as_complex(view_as_real(a.tensor()) + view_as_real(b.tensor()));
  return of_parts(re(a) + re(b), im(a) + im(b));
}

Tensor minus(const Operand& a, const Operand& b) {
  if (pair_up(a, b)) return view_as_complex(view_as_real(a.tensor()) - view_as_real(b.tensor()));
  return of_parts(re(a) - re(b), im(a) - im(b));
}

/// The complex form of `f`, which is real and linear in each argument. One of `a` and `b` is complex.
template <class F>
Tensor bilinear(const Operand& a, const Operand& b, const F& f) {
  if (!is_complex(a)) return of_parts(f(re(a), re(b)), f(re(a), im(b)));
  if (!is_complex(b)) return of_parts(f(re(a), re(b)), f(im(a), re(b)));
  return of_parts(f(re(a), re(b)) - f(im(a), im(b)), f(re(a), im(b)) + f(im(a), re(b)));
}

Tensor times(const Operand& a, const Operand& b) {
  return is_complex(a) || is_complex(b) ? bilinear(a, b, multiply) : re(a) * re(b);
}

Tensor quotient(const Operand& a, const Operand& b) {
  if (!is_complex(b)) return of_parts(re(a) / re(b), im(a) / re(b));
  const Scaled s(b.tensor());
  const Tensor u = s.u / s.squared_length;
  const Tensor v = s.v / s.squared_length;
  return of_parts((re(a) * u + im(a) * v) / s.scale, (im(a) * u - re(a) * v) / s.scale);
}

Tensor exponential(const Tensor& z) {
  const Tensor length = exp(real(z));
  return of_parts(length * cos(imag(z)), length * sin(imag(z)));
}

/// Checks that the operands fit together, gives them the precision of `dtype`, and makes tensors of the
/// complex numbers among them.
void prepare(std::string_view op, std::span<Operand> operands, DType dtype) {
  Shape shape;
  Tensor last;
  for (const Operand& operand : operands) {
    if (operand.is_number()) continue;
    shape = broadcast_shapes(shape, operand.tensor().shape(), op);
    if (last.defined()) detail::check_one_device(op, last, operand.tensor());
    last = operand.tensor();
  }
  const Device device = last.defined() ? last.device() : Device();
  for (Operand& operand : operands) {
    const bool is_condition = op == kernels::Where::name && &operand == operands.data();
    if (!operand.is_number() && !is_condition) operand = as_precise_as(operand.tensor(), dtype);
    if (operand.is_number() && is_complex(operand))
      operand = tensor(operand.complex_number(), {dtype, device});
  }
}

}  // namespace

Tensor angle(const Tensor& z) {
  const Scaled s(is_complex(z) ? z : detail::to_real("angle", z));
  const Tensor zero = equal(s.squared_length, 0);
  return atan2(where(zero, 0, s.v), where(zero, 1, s.u));
}

Tensor detail::apply_complex(Formula formula, std::span<Operand> operands, DType dtype) {
  const std::string_view op = row_of(formula).name;
  prepare(op, operands, dtype);
  const Operand& a = operands[0];
  const Tensor& z = a.tensor();
  switch (formula) {
    case Formula::Add:
      return plus(a, operands[1]);
    case Formula::Subtract:
      return minus(a, operands[1]);
    case Formula::Multiply:
      return times(a, operands[1]);
    case Formula::Divide:
      return quotient(a, operands[1]);
    case Formula::MultiplyAdd:
      if (a.is_number() && operands[1].is_number())
        return plus(a.number() * operands[1].number(), operands[2]);
      return plus(times(a, operands[1]), operands[2]);
    case Formula::Where:
      return of_parts(where(z, re(operands[1]), re(operands[2])), where(z, im(operands[1]), im(operands[2])));
    case Formula::Equal:
      return equal(re(a), re(operands[1])) & equal(im(a), im(operands[1]));
    case Formula::NotEqual:
      return not_equal(re(a), re(operands[1])) | not_equal(im(a), im(operands[1]));
    case Formula::Negative:
      return of_parts(-real(z), -imag(z));
    case Formula::Square:
      return times(a, a);
    case Formula::Reciprocal:
      return quotient(1, a);
    case Formula::Exp:
      return exponential(z);
    case Formula::Log:
      return of_parts(log(magnitude(z)), angle(z));
    case Formula::Abs:
      return magnitude(z);
    case Formula::IsNan:
      return isnan(real(z)) | isnan(imag(z));
    case Formula::IsInf:
      return isinf(real(z)) | isinf(imag(z));
    case Formula::IsFinite:
      return isfinite(real(z)) & isfinite(imag(z));
    default:
      fail(op, "an operand is ", dtype, "; expected real numbers");
  }
}

Tensor detail::complex_matmul(const Tensor& left, const Tensor& right, const MatmulOptions& options,
                              DType dtype) {
  const bool is_real = !is_complex(left) && !is_complex(right);
  const Tensor a = is_real ? left : as_precise_as(left, dtype);
  const Tensor b = is_real ? right : as_precise_as(right, dtype);
  const auto product = [&](const Operand& x, const Operand& y) {
    return matmul(x.tensor(), y.tensor(), {options.transpose_a, options.transpose_b});
  };
  Tensor y = is_real ? product(a, b) : bilinear(a, b, product);
  return finish_product("matmul", std::move(y), options.bias, options.activation);
}

}  // namespace reel
