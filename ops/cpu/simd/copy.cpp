#include "copy.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// Transposes a square of registers in place.
[[gnu::always_inline]] inline void transpose_square(Vec<float>* r) {
#if defined(__AVX512F__)
  // Four perfect shuffles rotate an element's eight address bits by four: its row and column change places.
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  const auto zip_low = [&](__m512 a, __m512 b) { return _mm512_permutex2var_ps(a, low, b); };
  const auto zip_high = [&](__m512 a, __m512 b) { return _mm512_permutex2var_ps(a, high, b); };
#elif defined(__AVX2__)
  // Perfect shuffles, as AVX2 has them: within each half. The halves change places first.
  for (int i = 0; i < 4; ++i) {
    const __m256 top = r[i];
    r[i] = _mm256_permute2f128_ps(top, r[i + 4], 0x20);
    r[i + 4] = _mm256_permute2f128_ps(top, r[i + 4], 0x31);
  }
  const auto zip_low = [](__m256 a, __m256 b) { return _mm256_unpacklo_ps(a, b); };
  const auto zip_high = [](__m256 a, __m256 b) { return _mm256_unpackhi_ps(a, b); };
#else
  const auto zip_low = [](Vec<float> a, Vec<float> b) { return xsimd::zip_lo(a, b); };
  const auto zip_high = [](Vec<float> a, Vec<float> b) { return xsimd::zip_hi(a, b); };
#endif
  constexpr int side = lanes<float> == 16 ? 16 : 4;
#pragma GCC unroll 2
  for (Vec<float>* square = r; square < r + lanes<float>; square += side) {
#pragma GCC unroll 4
    for (int stage = 1; stage < side; stage *= 2) {
      Vec<float> zipped[side];
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        zipped[2 * i] = zip_low(square[i], square[i + side / 2]);
        zipped[2 * i + 1] = zip_high(square[i], square[i + side / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i) square[i] = zipped[i];
    }
  }
}

/// One square, of which `rows` by `columns` is real.
template <class T>
[[gnu::always_inline]] inline void transpose_block(const T* from, int64_t from_stride, T* to,
                                                   int64_t to_stride, int64_t rows, int64_t columns) {
  if constexpr (std::is_same_v<T, float>) {
    Vec<T> square[lanes<T>];
#pragma GCC unroll 16
    for (int64_t r = 0; r < lanes<T>; ++r)
      square[r] = r < rows ? load(from + r * from_stride, columns) : Vec<T>(T{0});
    transpose_square(square);
#pragma GCC unroll 16
    for (int64_t c = 0; c < lanes<T>; ++c) {
      if (c < columns) store(to + c * to_stride, square[c], rows);
    }
  } else {
    for (int64_t c = 0; c < columns; ++c) {
      for (int64_t r = 0; r < rows; ++r) to[c * to_stride + r] = from[r * from_stride + c];
    }
  }
}

template <class T>
void transpose_matrix(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t rows,
                      int64_t columns) {
  constexpr int64_t side = lanes<T>;
  // A square costs the same however little of it is real, so a thin edge goes element by element.
  constexpr int64_t thin = side / 4;
  for (int64_t edge = columns % side; edge <= thin && edge > 0; --edge) {
    --columns;
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows; ++r) to[columns * to_stride + r] = from[r * from_stride + columns];
  }
  // Only AVX-512 stores part of a register at once.
  constexpr int64_t thin_rows = side == 16 ? thin : side / 2;
  for (int64_t edge = rows % side; edge <= thin_rows && edge > 0; --edge) {
    --rows;
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns; ++c) to[c * to_stride + rows] = from[rows * from_stride + c];
  }
  constexpr int64_t strip = 256;  // Of columns, so that the pages being written stay in the TLB.
  for (int64_t start = 0; start < columns; start += strip) {
    for (int64_t r = 0; r < rows; r += side) {
      for (int64_t c = start; c < lesser(columns, start + strip); c += side) {
        const T* source = from + r * from_stride + c;
        T* target = to + c * to_stride + r;
        if (r + side <= rows && c + side <= columns) {
          transpose_block(source, from_stride, target, to_stride, side, side);
        } else {
          transpose_block(source, from_stride, target, to_stride, lesser(side, rows - r),
                          lesser(side, columns - c));
        }
      }
    }
  }
}

template <class T>
void copy_short_rows(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t rows,
                     int64_t columns) {
  for (int64_t r = 0; r < rows; ++r, from += from_stride, to += to_stride) {
    if (columns < lanes<T>) {
      store(to, load(from, columns), columns);
      continue;
    }
    // The last register overlaps the one before.
    for (int64_t c = 0; c + lanes<T> < columns; c += lanes<T>) store(to + c, load(from + c));
    store(to + columns - lanes<T>, load(from + columns - lanes<T>));
  }
}

void stream_bytes(const void* source, void* target, int64_t bytes) {
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  int64_t done = 0;
#if defined(__SSE2__)
  constexpr int64_t line = 64;
  done = static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(to) % line);
  if (done > 0) __builtin_memcpy(to, from, static_cast<std::size_t>(done));
  for (const int64_t end = done + (bytes - done) / line * line; done < end; done += sizeof(Vec<float>)) {
    const Vec<float> value = load(reinterpret_cast<const float*>(from + done));
#if defined(__AVX512F__)
    _mm512_stream_ps(reinterpret_cast<float*>(to + done), value);
#elif defined(__AVX2__)
    _mm256_stream_ps(reinterpret_cast<float*>(to + done), value);
#else
    _mm_stream_ps(reinterpret_cast<float*>(to + done), value);
#endif
  }
#endif
  if (done < bytes) __builtin_memcpy(to + done, from + done, static_cast<std::size_t>(bytes - done));
}

void fence_stores() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

}  // namespace

template <class T>
template <Isa>
const CopyLoops<T>& CopyLoops<T>::get() {
  static constexpr CopyLoops loops{transpose_matrix<T>, copy_short_rows<T>, stream_bytes, fence_stores};
  return loops;
}

REEL_EXPORT_LOOPS(CopyLoops, float);
REEL_EXPORT_LOOPS(CopyLoops, double);

}  // namespace reel::cpu_backend
