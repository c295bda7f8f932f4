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

bool is_complex(const Operand& x) { return x.dtype() == DType::complex64; }

// A real operand is never widened to complex: that would cost time, and 0 * inf would make NaNs.
Operand re(const Operand& x) { return x.is_number() ? x : Operand(cast(real(x.tensor()), DType::float32)); }
Operand im(const Operand& x) { return is_complex(x) ? Operand(imag(x.tensor())) : Operand(0); }

/// `x + iy` as `scale * (u + iv)`, where `u^2 + v^2` neither overflows nor underflows. The scale is a
/// constant to the tape: the formulas below hold for any scale, so their derivatives are exact too.
struct Scaled {
  Tensor scale;
  Tensor u;
  Tensor v;
  Tensor squared_length;

  explicit Scaled(const Tensor& z)
      : scale(clip(maximum(abs(real(stop_gradient(z))), abs(imag(stop_gradient(z)))), 0x1p-100, 0x1p100)),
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
  return complex(re(a) + re(b), im(a) + im(b));
}

Tensor minus(const Operand& a, const Operand& b) {
  if (pair_up(a, b)) return view_as_complex(view_as_real(a.tensor()) - view_as_real(b.tensor()));
  return complex(re(a) - re(b), im(a) - im(b));
}

/// The complex form of `f`, which is real and linear in each argument. One of `a` and `b` is complex.
template <class F>
Tensor bilinear(const Operand& a, const Operand& b, const F& f) {
  if (!is_complex(a)) return complex(f(re(a), re(b)), f(re(a), im(b)));
  if (!is_complex(b)) return complex(f(re(a), re(b)), f(im(a), re(b)));
  return complex(f(re(a), re(b)) - f(im(a), im(b)), f(re(a), im(b)) + f(im(a), re(b)));
}

Tensor times(const Operand& a, const Operand& b) {
  return is_complex(a) || is_complex(b) ? bilinear(a, b, multiply) : re(a) * re(b);
}

Tensor quotient(const Operand& a, const Operand& b) {
  if (!is_complex(b)) return complex(re(a) / re(b), im(a) / re(b));
  const Scaled s(b.tensor());
  const Tensor u = s.u / s.squared_length;
  const Tensor v = s.v / s.squared_length;
  return complex((re(a) * u + im(a) * v) / s.scale, (im(a) * u - re(a) * v) / s.scale);
}

Tensor exponential(const Tensor& z) {
  const Tensor length = exp(real(z));
  return complex(length * cos(imag(z)), length * sin(imag(z)));
}

/// Checks that the operands fit together, and makes tensors of the complex numbers among them.
void prepare(std::string_view op, std::span<Operand> operands) {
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
    if (!operand.is_number() || !is_complex(operand)) continue;
    operand =
        tensor(std::complex(static_cast<float>(operand.number()), operand.imaginary()), {.device = device});
  }
}

}  // namespace

Tensor angle(const Tensor& z) {
  const Scaled s(z.dtype() == DType::complex64 ? z : detail::to_real("angle", z));
  const Tensor zero = equal(s.squared_length, 0);
  return atan2(where(zero, 0, s.v), where(zero, 1, s.u));
}

Tensor detail::apply_complex(Formula formula, std::span<Operand> operands) {
  const std::string_view op = row_of(formula).name;
  prepare(op, operands);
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
      return complex(where(z, re(operands[1]), re(operands[2])), where(z, im(operands[1]), im(operands[2])));
    case Formula::Equal:
      return equal(re(a), re(operands[1])) & equal(im(a), im(operands[1]));
    case Formula::NotEqual:
      return not_equal(re(a), re(operands[1])) | not_equal(im(a), im(operands[1]));
    case Formula::Negative:
      return complex(-real(z), -imag(z));
    case Formula::Square:
      return times(a, a);
    case Formula::Reciprocal:
      return quotient(1, a);
    case Formula::Exp:
      return exponential(z);
    case Formula::Log:
      return complex(log(magnitude(z)), angle(z));
    case Formula::Abs:
      return magnitude(z);
    case Formula::IsNan:
      return isnan(real(z)) | isnan(imag(z));
    case Formula::IsInf:
      return isinf(real(z)) | isinf(imag(z));
    case Formula::IsFinite:
      return isfinite(real(z)) & isfinite(imag(z));
    default:
      fail(op, "an operand is complex64; expected real numbers");
  }
}

Tensor detail::complex_matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const auto product = [&](const Operand& x, const Operand& y) {
    return matmul(x.tensor(), y.tensor(), {options.transpose_a, options.transpose_b});
  };
  Tensor y = is_complex(a) || is_complex(b) ? bilinear(a, b, product) : product(a, b);
  return finish_product("matmul", std::move(y), options.bias, options.activation);
}

}  // namespace reel
