#pragma once

#include <cstdint>

#include "backend.hpp"
#include "gemm.hpp"
#include "simd/gemm.hpp"

namespace reel::cpu_backend {

/// The kinds of `detail::FormKey`.
enum class Form : std::uint8_t { panels, rounded_panels, dense, winograd };

/// Packs `columns` columns of `depth` rows, which start at `b + offsets[k]`, into one panel whose rows are
/// `width` apart. If `rounded`, they become pairs for the matrix unit.
template <class T>
void pack_panel(CpuBackend& backend, const T* b, const std::int64_t* offsets, std::int64_t depth,
                std::int64_t columns, std::int64_t column_stride, T* to, std::int64_t width,
                bool rounded = false);

/// The B of `product` as the weight cache has it; without data if it does not.
template <class T>
Panels<T> cached_panels(CpuBackend& backend, const Product<T>& product);

/// The right side of many products, packed once. Any number of threads may use it.
template <class T>
class PackedMatrix {
 public:
  /// The B of `product`, which is rounded if that would be.
  PackedMatrix(CpuBackend& backend, const Product<T>& product);

  /// `c = a B + bias`, on this thread, with only the first `depth` rows and `columns` columns of B. The rows
  /// of `a` are `a_stride` apart, those of `c` are `c_stride` apart, and `bias` may be null. A matrix unit
  /// multiplies the further rows of its last step by zero.
  void multiply(const T* a, std::int64_t a_stride, std::int64_t rows, std::int64_t depth,
                std::int64_t columns, const T* bias, T* c, std::int64_t c_stride) const;
  /// `row` with this in place of its B, which is not rounded.
  void multiply(RowProduct<T> row) const;

 private:
  CpuBackend& backend_;
  const GemmLoops<T>& loops_;
  Panels<T> panels_;
  detail::Scratch<T> own_;
};

/// The elements of `weights`, dense: its own, or those in the weight cache, or else a copy.
class DenseWeights {
 public:
  explicit DenseWeights(const Tensor& weights);

  template <class T>
  const T* data() const {
    return static_cast<const T*>(data_);
  }

 private:
  Tensor copy_;
  const void* data_ = nullptr;
};

}  // namespace reel::cpu_backend
