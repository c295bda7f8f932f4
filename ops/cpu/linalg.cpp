// Takes the matrices of a stack one by one.

#include <reel/kernels/linalg.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numbers>

#include "backend.hpp"
#include "linalg/matrix.hpp"
#include "linalg/spectral.hpp"
#include "simd/linalg.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

template <class T>
constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// The matrices of a tensor of any layout.
template <class T>
class MatrixStack {
 public:
  explicit MatrixStack(const Tensor& x)
      : first_{storage::address<T>(x), x.shape(-2), x.shape(-1), x.strides()[x.rank() - 2],
               x.strides().back()} {
    for (int axis = 0; axis < x.rank() - 2; ++axis) walk_.add(x.shape()[axis], {x.strides()[axis]});
  }

  MatrixView<T> operator[](int64_t i) const {
    MatrixView<T> matrix = first_;
    matrix.data += walk_.at(i)[0];
    return matrix;
  }

  /// Whether one stride leads from each to the next.
  bool is_evenly_spaced() const { return walk_.rank() <= 1; }
  /// For such a stack, from matrix `i` on.
  MatrixPlaces<T> from(int64_t i) const {
    return {(*this)[i].data, first_.row_stride, first_.column_stride, walk_.inner().strides[0]};
  }

 private:
  MatrixView<T> first_;
  Walk<1> walk_;
};

int64_t count_matrices(const Tensor& x) { return x.shape().slice(0, x.rank() - 2).product(); }

/// Calls `f(begin, end)` on ranges of the matrices of input 0. It gives the first of them that failed, or
/// `end`. The first of all is refused, unless `op` is empty.
template <class F>
void for_matrix_ranges(const KernelCall& call, std::string_view op, int64_t cost, const F& f) {
  // Beyond this, the threads do better to share each matrix's products.
  constexpr int64_t max_rows_for_one_thread = 256;
  ThreadPool& threads = CpuBackend::of(call).threads();
  const int64_t count = count_matrices(call.inputs[0]);
  std::atomic<int64_t> first_failure{count};
  const auto take = [&](int64_t begin, int64_t end) {
    const int64_t failure = f(begin, end);
    int64_t known = count;
    while (failure < std::min(known, end) && !first_failure.compare_exchange_weak(known, failure)) {
    }
  };
  if (call.inputs[0].shape(-2) > max_rows_for_one_thread && count < threads.threads()) {
    take(0, count);
  } else {
    threads.for_ranges(count, cost, take);
  }
  if (first_failure < count && !op.empty()) kernels::refuse_matrix(op, first_failure);
}

/// The same with `f(i, a, scratch)` for each matrix a, which gives whether that went well. `scratch` has
/// `extra` more columns than a.
template <class T, class F>
void for_each_matrix(const KernelCall& call, std::string_view op, int64_t extra, const F& f) {
  const MatrixStack<T> a(call.inputs[0]);
  const int64_t m = call.inputs[0].shape(-2);
  const int64_t n = call.inputs[0].shape(-1);
  for_matrix_ranges(call, op, m * n * (n + extra), [&](int64_t begin, int64_t end) {
    constexpr int64_t padding = 8;  // So that a power of two does not put a column into one set of the cache.
    const ScratchMatrix<T> scratch(CpuBackend::of(call), m, n + extra + padding);
    int64_t failure = end;
    for (int64_t i = begin; i < end; ++i) {
      if (!f(i, a[i], scratch.block(0, 0, m, n + extra))) failure = std::min(failure, i);
    }
    return failure;
  });
}

template <class T>
bool has_pivots(const MatrixView<T>& a) {
  bool all = true;
  for (int64_t i = 0; i < a.rows; ++i) all &= std::abs(a(i, i)) > 0;
  return all;
}

template <class T>
void solve_stack(const kernels::Solve& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const MatrixStack<T> b(call.inputs[1]);
  const MatrixStack<T> x(call.outputs[0]);
  const int64_t k = call.inputs[1].shape(-1);
  const int64_t n = call.inputs[1].shape(-2);
  const MatrixStack<T> matrices(call.inputs[0]);
  if (std::max(n, k) <= LinalgLoops<T>::max_small && count_matrices(call.inputs[0]) > 1 &&
      matrices.is_evenly_spaced() && b.is_evenly_spaced()) {
    return for_matrix_ranges(call, kernel.op, n * (n + k), [&](int64_t begin, int64_t end) {
      return begin + backend.loops<LinalgLoops<T>>().solve_small(matrices.from(begin), b.from(begin),
                                                                 end - begin, n, k, x[begin].data);
    });
  }
  for_each_matrix<T>(call, kernel.op, k, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& system) {
    const MatrixView<T> solution = system.block(0, a.rows, a.rows, k);
    system.block(0, 0, a.rows, a.rows).assign(a);
    solution.assign(b[i]);
    Factorizations<T>::factor_lu(backend, system);
    const bool regular = has_pivots(system);
    regular ? Factorizations<T>::solve_lu(backend, system) : solution.fill(not_a_number<T>);
    x[i].assign(solution);
    return regular;
  });
}

template <class T>
void substitute_stack(const kernels::SolveTriangular& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  backend.copy(call.inputs[1], call.outputs[0]);
  const MatrixStack<T> x(call.outputs[0]);
  for_each_matrix<T>(
      call, kernel.op, 0, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& /*scratch*/) {
        const bool regular = kernel.unit_diagonal || has_pivots(a);
        regular ? Factorizations<T>::substitute(backend, a, kernel.upper, kernel.unit_diagonal, x[i])
                : x[i].fill(not_a_number<T>);
        return regular;
      });
}

template <class T>
void cholesky_stack(const kernels::Cholesky& kernel, const KernelCall& call) {
  const MatrixStack<T> l(call.outputs[0]);
  for_each_matrix<T>(call, kernel.op, 0, [&](int64_t matrix, const MatrixView<T>& a, const MatrixView<T>& u) {
    u.assign([&](int64_t i, int64_t j) { return a(i, j) / 2 + a(j, i) / 2; });
    const bool definite = Factorizations<T>::factor_cholesky(CpuBackend::of(call), u);
    l[matrix].assign([&](int64_t i, int64_t j) {
      return !definite ? not_a_number<T> : j <= i ? u(j, i) : T{0};
    });
    return definite;
  });
}

/// A product as a fraction and a power of two, so that it stays in range on the way.
struct ScaledProduct {
  double fraction;
  int exponent = 0;

  template <class T>
  ScaledProduct(T sign, const MatrixView<T>& factors) : fraction(sign) {
    for (int64_t i = 0; i < factors.rows; ++i) {
      int more = 0;
      fraction = std::frexp(fraction * factors(i, i), &more);
      exponent += more;
    }
  }
};

template <class T>
void determinant_stack(const kernels::Determinant& /*kernel*/, const KernelCall& call) {
  for_each_matrix<T>(call, {}, 0, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& lu) {
    lu.assign(a);
    const auto [fraction, exponent] =
        ScaledProduct(Factorizations<T>::factor_lu(CpuBackend::of(call), lu), lu);
    call.output<T>(0)[i] = static_cast<T>(std::ldexp(fraction, exponent));
    call.output<T>(1)[i] = static_cast<T>(fraction > 0 ? 1 : fraction < 0 ? -1 : fraction);
    call.output<T>(2)[i] = static_cast<T>(std::log(std::abs(fraction)) + exponent * std::numbers::ln2);
    return true;
  });
}

/// The determinant times the inverse is accurate however small a pivot is, if both come from the same factors
/// (Stewart, "On the adjugate matrix"). So a zero pivot is replaced by one that is lost in the rounding.
template <class T>
void cofactors_stack(const kernels::Cofactors& /*kernel*/, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const MatrixStack<T> y(call.outputs[0]);
  const int64_t n = call.inputs[0].shape(-1);
  for_each_matrix<T>(call, {}, n, [&](int64_t matrix, const MatrixView<T>& a, const MatrixView<T>& system) {
    T greatest = 0;
    system.assign([&](int64_t i, int64_t j) {
      if (j < n) greatest = std::max(greatest, std::abs(a(i, j)));
      return j < n ? a(i, j) : j - n == i ? T{1} : T{0};
    });
    const T sign = Factorizations<T>::factor_lu(backend, system);
    for (int64_t i = 0; i < n; ++i) {
      if (system(i, i) == 0) system(i, i) = (greatest > 0 ? greatest : 1) * std::numeric_limits<T>::epsilon();
    }
    const ScaledProduct determinant(sign, system);
    Factorizations<T>::solve_lu(backend, system);
    y[matrix].assign([&](int64_t i, int64_t j) {
      return greatest == 0 && n > 1
                 ? T{0}
                 : static_cast<T>(std::ldexp(determinant.fraction * system(j, n + i), determinant.exponent));
    });
    return true;
  });
}

template <class T>
void exponential_stack(const kernels::MatrixExp& /*kernel*/, const KernelCall& call) {
  const MatrixStack<T> y(call.outputs[0]);
  for_each_matrix<T>(call, {}, 0, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& /*scratch*/) {
    Factorizations<T>::exponential(CpuBackend::of(call), a, y[i]);
    return true;
  });
}

template <class T>
void qr_stack(const kernels::Qr& /*kernel*/, const KernelCall& call) {
  const MatrixStack<T> q(call.outputs[0]);
  const MatrixStack<T> r(call.outputs[1]);
  for_each_matrix<T>(call, {}, 0, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& /*scratch*/) {
    Factorizations<T>::factor_qr(CpuBackend::of(call), a, q[i], r[i]);
    return true;
  });
}

/// Calls `f(a, results)` for each matrix, with both in float64 and dense; the results of all outputs follow
/// each other. They are NaN if a is not finite, or `f` gives false.
template <class T, class F>
void in_float64(const KernelCall& call, const F& f) {
  const int64_t count = count_matrices(call.inputs[0]);
  int64_t size = 0;
  for (const Tensor& output : call.outputs) size += output.size() / count;
  for_each_matrix<T>(call, {}, 0, [&](int64_t i, const MatrixView<T>& a, const MatrixView<T>& /*scratch*/) {
    const ScratchMatrix<double> wide(CpuBackend::of(call), a.rows, a.columns);
    wide.assign(a);
    const detail::Scratch<double> results(call.backend.pool(), size);
    const bool finite =
        std::all_of(wide.data, wide.data + a.rows * a.columns, [](double x) { return std::isfinite(x); });
    if (!finite || !f(wide, results.data())) std::fill_n(results.data(), size, not_a_number<double>);
    const double* next = results.data();
    for (const Tensor& output : call.outputs) {
      const int64_t each = output.size() / count;
      detail::convert(DType::float64, next, output.dtype(), storage::address<T>(output) + i * each, each);
      next += each;
    }
    return true;
  });
}

template <class T>
void eigh_stack(const kernels::Eigh& /*kernel*/, const KernelCall& call) {
  in_float64<T>(call, [&](const MatrixView<double>& a, double* to) {
    return decompose_symmetric(CpuBackend::of(call), a, to, to + a.rows);
  });
}

/// u, s and vh, one after the other.
bool decompose_into(const KernelCall& call, const MatrixView<double>& a, double* to) {
  const int64_t k = std::min(a.rows, a.columns);
  return decompose_singular(CpuBackend::of(call), a, to, to + a.rows * k, to + (a.rows + 1) * k);
}

template <class T>
void svd_stack(const kernels::Svd& /*kernel*/, const KernelCall& call) {
  in_float64<T>(call, [&](const MatrixView<double>& a, double* to) { return decompose_into(call, a, to); });
}

template <class T>
void pinv_stack(const kernels::Pinv& kernel, const KernelCall& call) {
  in_float64<T>(call, [&](const MatrixView<double>& a, double* to) {
    const int64_t k = std::min(a.rows, a.columns);
    const detail::Scratch<double> factors(call.backend.pool(), (a.rows + 1 + a.columns) * k);
    if (!decompose_into(call, a, factors.data())) return false;
    const MatrixView<double> u{factors.data(), a.rows, k};
    const double* s = u.row(a.rows);
    const MatrixView<double> vh{u.row(a.rows + 1), k, a.columns};
    u.assign([&](int64_t i, int64_t j) { return s[j] > kernel.tolerance * s[0] ? u(i, j) / s[j] : 0; });
    Factorizations<double>::multiply(CpuBackend::of(call), {to, a.columns, a.rows}, vh.transposed(),
                                     u.transposed());
    return true;
  });
}

template <Kernel K, KernelTable::Function<K> InFloat, KernelTable::Function<K> InDouble>
void add_for_floats(KernelTable& table) {
  const auto run = [](const K& kernel, const KernelCall& call) {
    (call.outputs[0].dtype() == DType::float32 ? InFloat : InDouble)(kernel, call);
  };
  table.add<K>(run, {.dtypes = dtypes::floats, .strided = true});
}

}  // namespace

void add_linalg_kernels(KernelTable& table) {
  add_for_floats<kernels::Solve, solve_stack<float>, solve_stack<double>>(table);
  add_for_floats<kernels::SolveTriangular, substitute_stack<float>, substitute_stack<double>>(table);
  add_for_floats<kernels::Cholesky, cholesky_stack<float>, cholesky_stack<double>>(table);
  add_for_floats<kernels::Determinant, determinant_stack<float>, determinant_stack<double>>(table);
  add_for_floats<kernels::Cofactors, cofactors_stack<float>, cofactors_stack<double>>(table);
  add_for_floats<kernels::MatrixExp, exponential_stack<float>, exponential_stack<double>>(table);
  add_for_floats<kernels::Qr, qr_stack<float>, qr_stack<double>>(table);
  add_for_floats<kernels::Eigh, eigh_stack<float>, eigh_stack<double>>(table);
  add_for_floats<kernels::Svd, svd_stack<float>, svd_stack<double>>(table);
  add_for_floats<kernels::Pinv, pinv_stack<float>, pinv_stack<double>>(table);
}

}  // namespace reel::cpu_backend
