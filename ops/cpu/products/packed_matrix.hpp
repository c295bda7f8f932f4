#pragma once

#include <cstdint>

#include "backend.hpp"
#include "simd/gemm.hpp"

namespace reel::cpu_backend {

/// Packs `columns` columns of `depth` rows, which start at `b + offsets[k]`, into one panel whose rows are
/// `width` apart.
template <class T>
void pack_panel(const CpuBackend& backend, const T* b, const std::int64_t* offsets, std::int64_t depth,
                std::int64_t columns, std::int64_t column_stride, T* to, std::int64_t width);

/// The right side of many small products, packed once. Any number of threads may use it.
template <class T>
class PackedMatrix {
 public:
  PackedMatrix(CpuBackend& backend, const T* b, std::int64_t depth, std::int64_t columns,
               std::int64_t depth_stride, std::int64_t column_stride);

  /// `c = a B + bias`, on this thread. The rows of `a` are `a_stride` apart, `c` is dense, and `bias` may be
  /// null.
  void multiply(const T* a, std::int64_t a_stride, std::int64_t rows, const T* bias, T* c) const;

 private:
  const GemmLoops<T>& loops_;
  std::int64_t depth_;
  std::int64_t columns_;
  detail::Scratch<T> panels_;
  detail::Scratch<std::int64_t> steps_;
};

}  // namespace reel::cpu_backend
