#include <reel/kernels/recurrent.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "backend.hpp"
#include "products/gemm.hpp"
#include "products/packed_matrix.hpp"
#include "simd/recurrent.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::Recurrence;
using std::int64_t;

/// What both passes share. The sequences of a batch never meet, so each thread takes some of them through all
/// the steps, without waiting for another.
template <class T>
class Sweep {
 public:
  /// Each step multiplies by the weights or, if `transposed`, by their transpose.
  Sweep(const Recurrence& kernel, const KernelCall& call, bool transposed)
      : steps(call.inputs[0].shape(0)),
        batch(call.inputs[0].shape(1)),
        units(call.inputs[1].shape(1)),
        width(call.inputs[1].shape(0)),
        cell(kernel.cell == Recurrence::Cell::lstm ? CpuBackend::of(call).loops<RecurrentLoops<T>>().lstm
                                                   : CpuBackend::of(call).loops<RecurrentLoops<T>>().gru),
        backend_(CpuBackend::of(call)),
        depth_(transposed ? units : width),
        columns_(transposed ? width : units) {
    for (int i = 0; i < call.inputs.size(); ++i) {
      // The backward pass does not read x, the bias or the first state.
      if (!call.inputs.has(i) || !(transposed || i == 1 || i > 4)) continue;
      const auto at = static_cast<std::size_t>(i);
      inputs_[at] =
          call.inputs[i].is_dense() ? &call.inputs[i] : &(copies_[at] = storage::dense(call.inputs[i]));
    }
    const Matrix<T> stored{input(1), units};
    weights_ = transposed ? stored.transposed() : stored;
    constexpr int64_t max_rows_not_worth_packing = 8;
    if (steps * batch <= max_rows_not_worth_packing) return;
    Product<T> each_step = product_of<T>({nullptr}, weights_, batch, depth_, columns_, nullptr, 0);
    each_step.weights = inputs_[1];
    packed_.emplace(backend_, each_step);
  }

  const int64_t steps;
  const int64_t batch;
  const int64_t units;
  const int64_t width;
  const typename RecurrentLoops<T>::Cell& cell;

  /// Input `i`, dense, from its element `offset` on; null if it is absent.
  const T* input(std::size_t i, int64_t offset = 0) const {
    return inputs_[i] != nullptr ? storage::address<const T>(*inputs_[i]) + offset : nullptr;
  }

  /// Calls `f(first, rows)` for parts of the batch.
  template <class F>
  void share(const F& f) const {
    constexpr double min_shared_work = 1e6;  // Multiplications.
    const auto work = static_cast<double>(steps * batch * units * width);
    const bool worth_threads = packed_ && work > min_shared_work * backend_.threads().relative_grain();
    const int64_t rows =
        worth_threads ? std::min<int64_t>(ceil_div(batch, backend_.threads().threads()), 48) : batch;
    backend_.threads().for_tasks(ceil_div(batch, rows), [&](int64_t task, int /*thread*/) {
      f(task * rows, std::min(rows, batch - task * rows));
    });
  }

  /// `c = a W + bias`, where W is the weights as the constructor was told to take them.
  void project(const T* a, int64_t a_stride, int64_t rows, const T* bias, T* c) const {
    if (packed_) return packed_->multiply(a, a_stride, rows, depth_, columns_, bias, c, columns_);
    Product<T> p = product_of({a, a_stride}, weights_, rows, depth_, columns_, c, columns_);
    p.bias = bias;
    multiply(backend_, p);
  }

 private:
  CpuBackend& backend_;
  int64_t depth_;
  int64_t columns_;
  Matrix<T> weights_{};
  std::array<const Tensor*, 9> inputs_{};
  std::array<Tensor, 9> copies_;
  std::optional<PackedMatrix<T>> packed_;
};

template <class T>
void forward(const Recurrence& kernel, const KernelCall& call) {
  const Sweep<T> s(kernel, call, true);
  const int64_t units = s.units;
  s.share([&](int64_t first, int64_t rows) {
    const Scratch<T> w(call.backend.pool(), rows * s.width);
    const T* h = s.input(3, first * units);
    T* carry = call.output<T>(2) + first * units;
    std::copy_n(s.input(4, first * units), rows * units, carry);
    for (int64_t turn = 0; turn < s.steps; ++turn) {
      const int64_t row = kernel.position(turn, s.steps) * s.batch + first;
      s.project(h, units, rows, s.input(2), w.data());
      for (int64_t r = 0; r < rows; ++r) {
        s.cell.step(units, s.input(0, (row + r) * s.width), &w[r * s.width], carry + r * units,
                    call.output<T>(0) + (row + r) * units,
                    kernel.saves ? call.output<T>(3) + (row + r) * 5 * units : nullptr);
      }
      h = call.output<T>(0) + row * units;
    }
    std::copy_n(h, rows * units, call.output<T>(1) + first * units);
  });
}

template <class T>
void backward(const Recurrence& kernel, const KernelCall& call) {
  const Sweep<T> s(kernel, call, false);
  const int64_t units = s.units;
  s.share([&](int64_t first, int64_t rows) {
    const auto start = [&](int output) {
      T* state = call.output<T>(output) + first * units;
      const T* given = s.input(6 + static_cast<std::size_t>(output), first * units);
      given != nullptr ? std::copy_n(given, rows * units, state) : std::fill_n(state, rows * units, T{0});
      return state;
    };
    T* dh = start(1);
    T* dcarry = start(2);
    for (int64_t turn = s.steps; turn-- > 0;) {
      const int64_t row = kernel.position(turn, s.steps) * s.batch + first;
      T* gates = call.output<T>(0) + row * 4 * units;
      for (int64_t r = 0; r < rows; ++r) {
        s.cell.slopes(units, s.input(5, (row + r) * 5 * units), s.input(6, (row + r) * units), dh + r * units,
                      dcarry + r * units, gates + r * 4 * units);
      }
      s.project(gates, 4 * units, rows, nullptr, dh);
    }
  });
}

void recurrence(const Recurrence& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { forward<T>(kernel, call); });
}

void recurrence_grad(const kernels::RecurrenceGrad& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { backward<T>(kernel.forward, call); });
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  table.add<Recurrence>(recurrence, {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::RecurrenceGrad>(recurrence_grad, {.dtypes = dtypes::floats, .strided = true});
}

}  // namespace reel::cpu_backend
