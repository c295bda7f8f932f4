#include "rounded.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using Bfloats [[gnu::vector_size(sizeof(Vec<float>))]] = std::uint16_t;

/// Element i of the result is element `pick(i)` of `a` and then `b`.
template <class Pick>
[[gnu::always_inline]] inline Bfloats shuffle_bfloats(Bfloats a, Bfloats b, Pick /*pick*/) {
  return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    return __builtin_shufflevector(a, b, Pick()(I)...);
  }(std::make_integer_sequence<int, 2 * lanes<float>>());
}

/// The lanes of `first` and then those of `second`, rounded.
[[gnu::always_inline]] inline Bfloats nearest_bfloats(Vec<float> first, Vec<float> second) {
#if defined(__AVX512F__)
  Bfloats rounded;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(rounded) : "v"(first.data), "v"(second.data));
  return rounded;
#else
  const auto in_upper_halves = [](Vec<float> values) __attribute__((always_inline)) {
    const auto bits = __builtin_bit_cast(Native<std::uint32_t>::Type, values);
    const auto is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return __builtin_bit_cast(Bfloats, is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16U) & 1U));
  };
  return shuffle_bfloats(in_upper_halves(first), in_upper_halves(second), [](int i) { return 2 * i + 1; });
#endif
}

/// As `load`, with values that are `step` apart. There may be none.
[[gnu::always_inline]] inline Vec<float> load_spaced(const float* from, int64_t count, int64_t step) {
  if (count <= 0) return Vec<float>(0.F);
  if (step == 1) return load(from, count);
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
    using Values = Native<float>::Type;
    return __builtin_bit_cast(Vec<float>, count >= lanes<float>
                                              ? Values{from[Lane * step]...}
                                              : Values{(Lane < count ? from[Lane * step] : 0.F)...});
  }(std::make_integer_sequence<int, lanes<float>>());
}

/// Consecutive values get a copy of this loop and the next, without the gather's many addresses.
template <bool Consecutive = false>
void round_each_line(const float* from, const int64_t* lines, int64_t count, int64_t length, int64_t spacing,
                     float* to, int64_t first, int64_t pitch) {
  if (!Consecutive && spacing == 1)
    return round_each_line<true>(from, lines, count, length, 1, to, first, pitch);
  const int64_t step = Consecutive ? 1 : spacing;
  constexpr int64_t lines_ahead = 2;
  constexpr int64_t half = lanes<float>;
  for (int64_t i = 0; i < count; ++i) {
    const float* line = from + lines[i];
    const float* later = from + lines[lesser(i + lines_ahead, count - 1)];
    char* bytes = reinterpret_cast<char*>(to + i * pitch) + 2 * first;
    const auto put = [&](int64_t k, Bfloats values) __attribute__((always_inline)) {
      __builtin_memcpy(bytes + 2 * k, &values, sizeof(values));
    };
    int64_t k = 0;
    for (; Consecutive && k + 2 * half <= length; k += 2 * half) {
      for (int64_t j = 0; j < 2 * half; j += line_elements<float>) prefetch(later + k + j);
      put(k, nearest_bfloats(load(line + k), load(line + k + half)));
    }
    for (; k < length; k += 2 * half) {
      put(k, nearest_bfloats(load_spaced(line + k * step, length - k, step),
                             load_spaced(line + (k + half) * step, length - k - half, step)));
    }
  }
}

template <bool Consecutive = false>
void round_across_lines(const float* from, const int64_t* depths, int64_t depth, int64_t count,
                        int64_t spacing, float* to, int64_t pitch) {
  if (!Consecutive && spacing == 1) return round_across_lines<true>(from, depths, depth, count, 1, to, pitch);
  const int64_t step = Consecutive ? 1 : spacing;
  constexpr int64_t depths_ahead = 16;
  for (int64_t k = 0; k < depth; k += 2, to += pitch) {
    const auto at = [&](int64_t index) { return from + depths[lesser(index, depth - 1)]; };
    const float* even = at(k);
    const float* odd = at(k + 1);
    const float* later_even = at(k + depths_ahead);
    const float* later_odd = at(k + depths_ahead + 1);
    for (int64_t i = 0; i < count; i += lanes<float>) {
      prefetch(later_even + i * step);
      prefetch(later_odd + i * step);
      const Bfloats apart = nearest_bfloats(load_spaced(even + i * step, count - i, step),
                                            load_spaced(odd + i * step, k + 1 < depth ? count - i : 0, step));
      const Bfloats pairs =
          shuffle_bfloats(apart, apart, [](int j) { return j / 2 + j % 2 * static_cast<int>(lanes<float>); });
      __builtin_memcpy(to + i, &pairs, sizeof(pairs));
    }
  }
}

void store_tile_sums(const GemmBlock<float>& block, const float* sums, int64_t side, int64_t row,
                     int64_t column) {
  const int64_t columns = lesser(side, block.columns - column);
  for (int64_t r = 0; r < lesser(side, block.rows - row); ++r) {
    float* c = block.c + block.c_rows[row + r] + column;
    const float* addend = block.accumulate ? c : block.bias != nullptr ? block.bias + column : nullptr;
    for (int64_t j = 0; j < columns; j += lanes<float>) {
      Vec<float> sum = load(sums + r * side + j, columns - j);
      if (addend != nullptr) sum += load(addend + j, columns - j);
      if (block.bounds != nullptr)
        sum = clamped(sum, Vec<float>(block.bounds[0]), Vec<float>(block.bounds[1]));
      store(c + j, sum, columns - j);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
const RoundedLoops<T>& RoundedLoops<T>::get() {
  static constexpr RoundedLoops loops{round_each_line<>, round_across_lines<>, store_tile_sums};
  return loops;
}

REEL_EXPORT_LOOPS(RoundedLoops, float);

}  // namespace reel::cpu_backend
