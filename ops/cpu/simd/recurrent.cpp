#include "recurrent.hpp"

#include "exponential.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
struct Cells {
  static T sigmoid(T x) { return 1 / (1 + exp(-x)); }
#include <reel/kernels/cells.def>
};

template <class T, int Gates>
[[gnu::flatten]] void step_row(int64_t units, const T* x, const T* w, T* carry, T* h, T* saved) {
  for (int64_t i = 0; i < units; i += lanes<T>) {
    const int64_t count = units - i;
    Vec<T> from_x[4] = {};
    Vec<T> from_h[4] = {};
#pragma GCC unroll 4
    for (int gate = 0; gate < Gates; ++gate) {
      from_x[gate] = load(x + gate * units + i, count);
      from_h[gate] = load(w + gate * units + i, count);
    }
    Cells<Vec<T>> cells;
    const Vec<T> before = load(carry + i, count);
    const auto step =
        Gates == 4 ? cells.lstm_step(from_x, from_h, before) : cells.gru_step(from_x, from_h, before);
    store(carry + i, step.carry, count);
    store(h + i, step.h, count);
    if (saved == nullptr) continue;
#pragma GCC unroll 5
    for (int k = 0; k < 5; ++k) store(saved + k * units + i, step.saved[k], count);
  }
}

template <class T, int Gates>
[[gnu::flatten]] void slopes_row(int64_t units, const T* saved, const T* dy, const T* dh, T* dcarry,
                                 T* gates) {
  for (int64_t i = 0; i < units; i += lanes<T>) {
    const int64_t count = units - i;
    Vec<T> kept[5] = {};
#pragma GCC unroll 5
    for (int k = 0; k < 5; ++k) kept[k] = load(saved + k * units + i, count);
    Cells<Vec<T>> cells;
    const Vec<T> output = dy != nullptr ? load(dh + i, count) + load(dy + i, count) : load(dh + i, count);
    const Vec<T> after = load(dcarry + i, count);
    const auto slopes =
        Gates == 4 ? cells.lstm_slopes(kept, output, after) : cells.gru_slopes(kept, output, after);
    store(dcarry + i, slopes.carry, count);
#pragma GCC unroll 4
    for (int gate = 0; gate < 4; ++gate) store(gates + gate * units + i, slopes.gates[gate], count);
  }
}

}  // namespace

template <class T>
template <Isa>
const RecurrentLoops<T>& RecurrentLoops<T>::get() {
  static constexpr RecurrentLoops loops{{step_row<T, 4>, slopes_row<T, 4>},
                                        {step_row<T, 3>, slopes_row<T, 3>}};
  return loops;
}

REEL_EXPORT_LOOPS(RecurrentLoops, float);
REEL_EXPORT_LOOPS(RecurrentLoops, double);

}  // namespace reel::cpu_backend
