#include "linalg.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
T dot_product(const T* a, const T* b, int64_t count) {
  return sum_terms<T>(count,
                      [&](int64_t i, int64_t valid) { return load(a + i, valid) * load(b + i, valid); });
}

template <class T>
void add_row_multiple(T* to, T factor, const T* from, int64_t count) {
  const auto add = [&](int64_t i, int64_t valid) __attribute__((always_inline)) {
    store(to + i, xsimd::fma(Vec<T>(factor), load(from + i, valid), load(to + i, valid)), valid);
  };
  int64_t i = 0;
#pragma GCC unroll 4
  for (; i + lanes<T> <= count; i += lanes<T>) add(i, lanes<T>);
  if (i < count) add(i, count - i);
}

template <class T>
void rotate_rows(const RowRotation<T>* rotations, int64_t count, T* rows, int64_t row_stride,
                 int64_t columns) {
  for (const RowRotation<T>* rotation = rotations; rotation < rotations + count; ++rotation) {
    T* first = rows + rotation->i * row_stride;
    T* second = rows + rotation->j * row_stride;
    const Vec<T> cosine(rotation->cosine);
    const Vec<T> sine(rotation->sine);
    const auto turn = [&](int64_t j, int64_t valid) __attribute__((always_inline)) {
      const Vec<T> x = load(first + j, valid);
      const Vec<T> y = load(second + j, valid);
      store(first + j, xsimd::fma(cosine, x, sine * y), valid);
      store(second + j, xsimd::fnma(sine, x, cosine * y), valid);
    };
    int64_t j = 0;
#pragma GCC unroll 4
    for (; j + lanes<T> <= columns; j += lanes<T>) turn(j, lanes<T>);
    if (j < columns) turn(j, columns - j);
  }
}

/// The columns of `Registers` registers, of whose last `in_last` lanes are real.
template <class T, int Registers>
[[gnu::always_inline]] inline void substitute_registers(const MatrixPlaces<T>& a, int64_t n, bool upper,
                                                        bool unit_diagonal, T* b, int64_t b_stride,
                                                        int64_t in_last) {
  const auto count = [&](int v) { return v + 1 < Registers ? lanes<T> : in_last; };
  for (int64_t done = 0; done < n; ++done) {
    const int64_t i = upper ? n - 1 - done : done;
    const T* factors = a.first + i * a.row_stride;
    Vec<T> rest[Registers];
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v) rest[v] = load(b + i * b_stride + v * lanes<T>, count(v));
    for (int64_t step = 0; step < done; ++step) {
      const int64_t k = upper ? n - 1 - step : step;
      const Vec<T> factor(-factors[k * a.column_stride]);
#pragma GCC unroll 4
      for (int v = 0; v < Registers; ++v)
        rest[v] = xsimd::fma(factor, load(b + k * b_stride + v * lanes<T>, count(v)), rest[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v)
      store(b + i * b_stride + v * lanes<T>,
            unit_diagonal ? rest[v] : rest[v] / Vec<T>(factors[i * a.column_stride]), count(v));
  }
}

template <class T>
void substitute_rows(const MatrixPlaces<T>& a, int64_t n, bool upper, bool unit_diagonal, T* b,
                     int64_t b_stride, int64_t columns) {
  constexpr int registers = 4;
  int64_t j = 0;
  for (; j + registers * lanes<T> <= columns; j += registers * lanes<T>)
    substitute_registers<T, registers>(a, n, upper, unit_diagonal, b + j, b_stride, lanes<T>);
  for (; j < columns; j += lanes<T>)
    substitute_registers<T, 1>(a, n, upper, unit_diagonal, b + j, b_stride, columns - j);
}

/// The systems [a | b] of one register's lanes.
template <class T>
class LaneSystems {
 public:
  LaneSystems(int64_t n, int64_t k)
      : n_(n), width_(n + k) {}  // NOLINT(cppcoreguidelines-pro-type-member-init)

  void read(const MatrixPlaces<T>& from, int64_t matrix, int64_t lane, int64_t first_column,
            int64_t columns) {
    for (int64_t i = 0; i < n_; ++i) {
      const T* row = from.first + matrix * from.matrix_stride + i * from.row_stride;
      T* to = at(i, first_column) + lane;
      for (int64_t j = 0; j < columns; ++j) to[j * lanes<T>] = row[j * from.column_stride];
    }
  }

  void write(int64_t lane, T* x) {
    for (int64_t i = 0; i < n_; ++i) {
      for (int64_t j = n_; j < width_; ++j) *x++ = at(i, j)[lane];
    }
  }

  /// Replaces b by x. Gives 0 in the lanes that met a pivot of 0 or NaN, and 1 in the others.
  Vec<T> solve() {
    Vec<T> regular(T{1});
    for (int64_t k = 0; k < n_; ++k) {
      bring_up_pivot(k);
      const Vec<T> pivot = load(at(k, k));
      regular = xsimd::select(xsimd::abs(pivot) > Vec<T>(T{0}), regular, Vec<T>(T{0}));
      for (int64_t i = k + 1; i < n_; ++i) subtract_row(i, load(at(i, k)) / pivot, k, k + 1);
    }
    for (int64_t k = n_ - 1; k >= 0; --k) {
      for (int64_t j = n_; j < width_; ++j)
        store(at(k, j), xsimd::select(regular > Vec<T>(T{0}), load(at(k, j)) / load(at(k, k)),
                                      Vec<T>(static_cast<T>(__builtin_nan("")))));
      for (int64_t i = 0; i < k; ++i) subtract_row(i, load(at(i, k)), k, n_);
    }
    return regular;
  }

 private:
  static constexpr int64_t most = LinalgLoops<T>::max_small;

  T* at(int64_t i, int64_t j) { return values_ + (i * width_ + j) * lanes<T>; }

  /// Each lane swaps row k with every later one that is better than it has so far.
  void bring_up_pivot(int64_t k) {
    for (int64_t i = k + 1; i < n_; ++i) {
      const auto better = xsimd::abs(load(at(i, k))) > xsimd::abs(load(at(k, k)));
      if (!xsimd::any(better)) continue;
      for (int64_t j = k; j < width_; ++j) {
        const Vec<T> top = load(at(k, j));
        const Vec<T> below = load(at(i, j));
        store(at(k, j), xsimd::select(better, below, top));
        store(at(i, j), xsimd::select(better, top, below));
      }
    }
  }

  void subtract_row(int64_t target, Vec<T> factor, int64_t source, int64_t first_column) {
    for (int64_t j = first_column; j < width_; ++j)
      store(at(target, j), xsimd::fnma(factor, load(at(source, j)), load(at(target, j))));
  }

  int64_t n_;
  int64_t width_;
  alignas(Vec<T>) T values_[2 * most * most * lanes<T>];
};

template <class T>
int64_t solve_in_lanes(const MatrixPlaces<T>& a, const MatrixPlaces<T>& b, int64_t count, int64_t n,
                       int64_t k, T* x) {
  LaneSystems<T> systems(n, k);
  int64_t first_singular = count;
  for (int64_t first = 0; first < count; first += lanes<T>) {
    for (int64_t lane = 0; lane < lanes<T>; ++lane) {
      systems.read(a, lesser(first + lane, count - 1), lane, 0, n);
      systems.read(b, lesser(first + lane, count - 1), lane, n, k);
    }
    T regular[lanes<T>];
    store(regular, systems.solve());
    for (int64_t lane = 0; lane < lesser(lanes<T>, count - first); ++lane) {
      systems.write(lane, x + (first + lane) * n * k);
      if (regular[lane] == 0) first_singular = lesser(first_singular, first + lane);
    }
  }
  return first_singular;
}

}  // namespace

template <class T>
template <Isa>
const LinalgLoops<T>& LinalgLoops<T>::get() {
  static constexpr LinalgLoops loops{dot_product<T>, add_row_multiple<T>, rotate_rows<T>, substitute_rows<T>,
                                     solve_in_lanes<T>};
  return loops;
}

REEL_EXPORT_LOOPS(LinalgLoops, float);
REEL_EXPORT_LOOPS(LinalgLoops, double);

}  // namespace reel::cpu_backend
