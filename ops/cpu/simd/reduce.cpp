#include "reduce.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

template <Fold F>
constexpr auto combine = []<class V>(V a, V b) -> V {
  if constexpr (F == Fold::sum || F == Fold::product) {
    return F == Fold::sum ? a + b : a * b;
  } else {
    const auto nan = !(a == a);  // NOLINT(misc-redundant-expression)
    return xsimd::select((F == Fold::max ? a >= b : a <= b) || nan, a, b);
  }
};

template <class T, Fold F>
[[gnu::flatten]] void fold_rows(const T* x, const int64_t* offsets, int64_t rows, int64_t length, T* out) {
  // A few rows at a time: few enough streams for the prefetcher, and `out` stays in the first-level cache.
  constexpr int64_t group = 8;
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = lesser(rows - first, group);
    for (int64_t i = 0; i < length; i += lanes<T>) {
      const auto row = [&](int64_t r) { return load(x + offsets[first + r] + i, length - i); };
      const auto four = [&](int64_t r) {
        return combine<F>(combine<F>(row(r), row(r + 1)), combine<F>(row(r + 2), row(r + 3)));
      };
      Vec<T> total;
      if (count == group) {
        total = combine<F>(four(0), four(4));
      } else {
        total = row(0);
        for (int64_t r = 1; r < count; ++r) total = combine<F>(total, row(r));
      }
      store(out + i, first == 0 ? total : combine<F>(load(out + i, length - i), total), length - i);
    }
  }
}

template <class T, Fold F>
[[gnu::flatten]] T fold_run(const T* x, int64_t length) {
  constexpr int64_t width = lanes<T>;
  const T filler = F == Fold::sum ? T{0} : F == Fold::product ? T{1} : x[0];
  // The chain of results is what takes the time here, so the search for a NaN runs beside it.
  constexpr bool extreme = F == Fold::max || F == Fold::min;
  typename Vec<T>::batch_bool_type nan(false);
  const auto read = [&](int64_t i, int64_t count) {
    const Vec<T> value = keep_first<T>(load(x + i, count), count, filler);
    if (extreme) nan = nan || !(value == value);  // NOLINT(misc-redundant-expression)
    return value;
  };
  const auto join = [](Vec<T> a, Vec<T> b) {
    return F == Fold::max ? xsimd::max(a, b) : F == Fold::min ? xsimd::min(a, b) : combine<F>(a, b);
  };
  Vec<T> total = read(0, length);
  int64_t i = width;
  for (; i + 4 * width <= length; i += 4 * width) {
    const Vec<T> low = join(read(i, width), read(i + width, width));
    total = join(total, join(low, join(read(i + 2 * width, width), read(i + 3 * width, width))));
  }
  for (; i < length; i += width) total = join(total, read(i, length - i));
  if constexpr (extreme && std::is_floating_point_v<T>) {
    if (xsimd::any(nan)) return static_cast<T>(__builtin_nanf(""));
  }
  return fold_lanes<T>(total, join);
}

template <class Body>
void with_fold(Fold fold, const Body& body) {
  switch (fold) {
    case Fold::sum:
      return body.template operator()<Fold::sum>();
    case Fold::product:
      return body.template operator()<Fold::product>();
    case Fold::max:
      return body.template operator()<Fold::max>();
    case Fold::min:
      return body.template operator()<Fold::min>();
  }
}

template <class T>
void fold_rows_by(Fold fold, const T* x, const int64_t* offsets, int64_t rows, int64_t length, T* out) {
  with_fold(fold, [&]<Fold F> { fold_rows<T, F>(x, offsets, rows, length, out); });
}

template <class T>
void fold_runs_by(Fold fold, const T* x, int64_t rows, int64_t length, T* out) {
  with_fold(fold, [&]<Fold F> {
    for (int64_t r = 0; r < rows; ++r) out[r] = fold_run<T, F>(x + r * length, length);
  });
}

// A lane of 32 bits holds four counters of a byte each, so adding registers counts without widening.
using Words = Vec<std::int32_t>;
constexpr int64_t register_bytes = sizeof(Words);
/// The most that such a counter takes in, which keeps the lane from overflowing.
constexpr int64_t most_counted = 127;

[[gnu::always_inline]] inline Words load_bytes(const std::uint8_t* x, int64_t count) {
  Words words(0);
  if (count >= register_bytes) {
    __builtin_memcpy(static_cast<void*>(&words), x, sizeof(words));
  } else {
    __builtin_memcpy(static_cast<void*>(&words), x, static_cast<std::size_t>(count));
  }
  return words;
}

void count_rows(Fold /*fold*/, const std::uint8_t* x, const int64_t* offsets, int64_t rows, int64_t length,
                std::int32_t* out) {
  constexpr int64_t group = 32;  // Few enough streams for the prefetcher.
  for (int64_t i = 0; i < length; ++i) out[i] = 0;
  for (int64_t first = 0; first < rows; first += group) {
    for (int64_t i = 0; i < length; i += register_bytes) {
      Words total(0);
      for (int64_t r = first; r < lesser(rows, first + group); ++r)
        total += load_bytes(x + offsets[r] + i, length - i);
      std::uint8_t counters[register_bytes];
      __builtin_memcpy(counters, &total, sizeof(total));
      for (int64_t k = 0; k < lesser(register_bytes, length - i); ++k) out[i + k] += counters[k];
    }
  }
}

void count_runs(Fold /*fold*/, const std::uint8_t* x, int64_t rows, int64_t length, std::int32_t* out) {
  for (int64_t r = 0; r < rows; ++r, x += length) {
    Words count(0);
    for (int64_t first = 0; first < length; first += most_counted * register_bytes) {
      Words total(0);
      for (int64_t i = first; i < lesser(length, first + most_counted * register_bytes); i += register_bytes)
        total += load_bytes(x + i, length - i);
      for (int shift = 0; shift < 32; shift += 8) count += (total >> shift) & Words(0xff);
    }
    out[r] = sum_lanes<std::int32_t>(count);
  }
}

}  // namespace

template <class T>
template <Isa>
const CountLoops<T>& CountLoops<T>::get() {
  static constexpr CountLoops loops{count_rows, count_runs};
  return loops;
}

template <class T>
template <Isa>
const ReduceLoops<T>& ReduceLoops<T>::get() {
  static constexpr ReduceLoops loops{fold_rows_by<T>, fold_runs_by<T>};
  return loops;
}

REEL_EXPORT_LOOPS(CountLoops, std::int32_t);
REEL_EXPORT_LOOPS(ReduceLoops, float);
REEL_EXPORT_LOOPS(ReduceLoops, double);
REEL_EXPORT_LOOPS(ReduceLoops, std::int32_t);
REEL_EXPORT_LOOPS(ReduceLoops, std::int64_t);

}  // namespace reel::cpu_backend
