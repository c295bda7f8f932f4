// The formulas are those of Giles, "Collected matrix derivative results" (2008), and for the pseudoinverse of
// Golub and Pereyra (1973).

#include <reel/grad_config.hpp>
#include <reel/kernels/linalg.hpp>
#include <reel/ops.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {
namespace matrices {

namespace k = kernels;

Tensor t(const Tensor& x) { return matrix_transpose(x); }

template <class... Rest>
Tensor product(const Tensor& first, const Rest&... rest) {
  Tensor result = first;
  ((result = k::exact_product(result, rest)), ...);
  return result;
}

/// A number for each matrix, or a vector, so that it broadcasts against them, or along their rows.
Tensor per_matrix(const Tensor& x) { return reshape(x, x.shape().concat({1, 1})); }
Tensor per_column(const Tensor& x) { return expand_dims(x, -2); }

Tensor unit_like(const Tensor& a) { return eye(a.shape(-1), {a.dtype(), a.device()}); }
Tensor symmetric_part(const Tensor& x) { return (x + t(x)) * 0.5; }
Tensor inverse_transpose(const Tensor& a) {
  return run(k::Solve{}, t(a), broadcast_to(unit_like(a), a.shape()));
}

/// `total + term`, where `total` may be undefined.
Tensor plus(const Tensor& total, Tensor term) {
  return total.defined() ? std::move(term) + total : std::move(term);
}

/// 1 / x, but 0 where x is lost in the rounding of the greatest of `values`, which broadcast to it.
Tensor reciprocal_or_zero(const Tensor& x, const Tensor& values) {
  const double epsilon = x.dtype() == DType::float64 ? 0x1p-52 : 0x1p-23;
  constexpr double rounding_errors = 8;
  const Tensor floor = max(abs(stop_gradient(values)), -1, {.keep_dims = true}) * (rounding_errors * epsilon);
  const Tensor lost = abs(x) <= floor;
  return where(lost, 0, reciprocal(where(lost, 1, x)));
}

template <class K>
Tensor solve_gradient(const Backward<K>& g) {
  Tensor db = run(g.kernel().transposed(), t(g.input(0)), g.dy());
  if (g.index() == 1) return db;
  g.give(1, db);
  return g.kernel().read(product(-db, t(g.output())));
}

Tensor cholesky_gradient(const Backward<k::Cholesky>& g) {
  const Tensor upper = contiguous(t(g.output()));
  const Tensor p = tril(product(upper, g.dy()));
  const k::SolveTriangular divide{.upper = true};
  return symmetric_part(run(divide, upper, t(run(divide, upper, p * (1 - 0.5 * unit_like(p))))));
}

Tensor determinant_gradient(const Backward<k::Determinant>& g) {
  const Tensor da = g.dy(0).defined() ? per_matrix(g.dy(0)) * run(k::Cofactors{}, g.input(0)) : Tensor();
  return g.dy(2).defined() ? plus(da, per_matrix(g.dy(2)) * inverse_transpose(g.input(0))) : da;
}

Tensor cofactors_gradient(const Backward<k::Cofactors>& g) {
  const Tensor inverse = inverse_transpose(g.input(0));
  return per_matrix(sum(g.dy() * g.output(), {-2, -1})) * inverse - product(g.output(), t(g.dy()), inverse);
}

/// The upper right block of the exponential of `[[a^T, dy], [0, a^T]]`. That is linear in dy, which is scaled
/// so that it adds no squarings.
Tensor exponential_gradient(const Backward<k::MatrixExp>& g) {
  const Tensor a = t(g.input(0));
  if (a.size() == 0) return g.dy();
  const Tensor size = sum(abs(stop_gradient(g.dy())), {-2, -1}, {.keep_dims = true});
  const Tensor unit = where(size > 0, size, 1);
  const Tensor blocks = concat({concat({a, g.dy() / unit}, -1), concat({zeros_like(a), a}, -1)}, -2);
  return index(run(k::MatrixExp{}, blocks), {ellipsis, Range{.stop = a.shape(-1)}, Range{a.shape(-1)}}) *
         unit;
}

Tensor qr_gradient(const Backward<k::Qr>& g) {
  if (g.kernel().complete) {  // Only the reflections say how the further columns of q move.
    const std::vector<Tensor> inputs = detail::distinct_inputs(g);
    return detail::differentiate_rerun(g, inputs, [&] {
      const auto [q, r] = g.kernel().compose(inputs[0]);
      return std::vector{q, r};
    });
  }
  const Tensor& q = g.output(0);
  const Tensor& r = g.output(1);
  Tensor m = g.dy(1).defined() ? product(r, t(g.dy(1))) : Tensor();
  if (g.dy(0).defined()) m = plus(m, -product(t(g.dy(0)), q));
  return t(run(k::SolveTriangular{.upper = true}, r, t(plus(g.dy(0), product(q, tril(m) + t(tril(m, -1)))))));
}

Tensor eigh_gradient(const Backward<k::Eigh>& g) {
  const Tensor w = per_column(g.output(0));
  const Tensor& v = g.output(1);
  Tensor inner = g.dy(0).defined() ? diag_embed(g.dy(0)) : Tensor();
  if (g.dy(1).defined() && v.size() > 0)
    inner = plus(inner, reciprocal_or_zero(w - t(w), w) * product(t(v), g.dy(1)));
  return inner.defined() ? symmetric_part(product(v, inner, t(v))) : inner;
}

/// Rotations of u and v against each other go by the differences of the singular values, and those together
/// by their sums. So the polar factor `u vh` has a gradient where values are equal.
Tensor svd_gradient(const Backward<k::Svd>& g) {
  const Tensor& u = g.output(0);
  const Tensor s = per_column(g.output(1));
  const Tensor& vh = g.output(2);
  if (s.size() == 0) return {};
  if (!g.dy(0).defined() && !g.dy(2).defined()) return product(u * per_column(g.dy(1)), vh);
  const Tensor du = g.dy(0).defined() ? g.dy(0) : zeros_like(u);
  const Tensor dvh = g.dy(2).defined() ? g.dy(2) : zeros_like(vh);
  const Tensor left = product(t(u), du);
  const Tensor right = product(vh, t(dvh));
  const Tensor turn_u = (left - t(left)) * 0.5;
  const Tensor turn_v = (right - t(right)) * 0.5;
  Tensor inner = (turn_u + turn_v) * reciprocal_or_zero(s - t(s), s) +
                 (turn_u - turn_v) * reciprocal_or_zero(s + t(s), s);
  if (g.dy(1).defined()) inner += diag_embed(g.dy(1));
  Tensor da = product(u, inner, vh);
  if (u.shape(-2) > u.shape(-1)) da += product((du - product(u, left)) * reciprocal_or_zero(s, s), vh);
  if (vh.shape(-1) > vh.shape(-2)) da += product(u * reciprocal_or_zero(s, s), dvh - product(t(right), vh));
  return da;
}

/// The products are ordered so that none is a square of the longer side.
Tensor pinv_gradient(const Backward<k::Pinv>& g) {
  const bool tall = g.input(0).shape(-2) >= g.input(0).shape(-1);
  const Tensor a = tall ? g.input(0) : t(g.input(0));
  const Tensor y = tall ? g.output() : t(g.output());
  const Tensor dy = tall ? g.dy() : t(g.dy());
  const Tensor outside = product(t(dy), product(y, t(y)));
  const Tensor within = product(y, t(dy));
  const Tensor da = outside - product(a, product(y, outside)) +
                    product(t(y), within - product(within, product(y, a)) - t(within));
  return tall ? da : t(da);
}

template <class K>
void register_solver() {
  register_gradient<K>(
      {{save::input(0) | save::output(), solve_gradient<K>}, {save::input(0), solve_gradient<K>}});
}

}  // namespace matrices
}  // namespace

void detail::register_linalg_gradients() {
  using namespace matrices;
  constexpr Saved outputs{.outputs = ~0U};
  register_solver<k::Solve>();
  register_solver<k::SolveTriangular>();
  register_gradient<k::Cholesky>({{outputs, cholesky_gradient}});
  register_gradient<k::Determinant>({{save::input(0), determinant_gradient}});
  register_gradient<k::Cofactors>({{save::input(0) | outputs, cofactors_gradient}});
  register_gradient<k::MatrixExp>({{save::input(0), exponential_gradient}});
  register_gradient<k::Qr>({{save::input(0) | outputs, qr_gradient}});
  register_gradient<k::Eigh>({{outputs, eigh_gradient}});
  register_gradient<k::Svd>({{outputs, svd_gradient}});
  register_gradient<k::Pinv>({{save::input(0) | outputs, pinv_gradient}});
}

}  // namespace reel
