#pragma once

#include <array>
#include <cstdint>

#include "backend.hpp"
#include "simd/reduce.hpp"

namespace reel::cpu_backend {

/// The axes of a dense array, outermost first, each either kept or folded away. Neighbours of one kind are
/// merged.
class FoldPlan {
 public:
  struct Axis {
    std::int64_t size;
    bool folded;
  };

  FoldPlan& keep(std::int64_t size) noexcept { return add({size, false}); }
  FoldPlan& fold(std::int64_t size) noexcept { return add({size, true}); }
  FoldPlan& add(const Axis& axis) noexcept;

  int rank() const noexcept { return rank_; }
  const Axis& operator[](int i) const noexcept { return axes_[static_cast<std::size_t>(i)]; }

 private:
  std::array<Axis, 2 * max_rank> axes_{};
  int rank_ = 0;
};

/// Folds the dense `x` into the dense, non-empty `y` of its dtype, in one pass over `x`. Bools can be summed,
/// into int32. The tree in which elements meet depends only on the plan, and is shallow, so sums are accurate
/// and repeat on any number of threads.
void fold(CpuBackend& backend, Fold how, const FoldPlan& plan, const Tensor& x, const Tensor& y);

}  // namespace reel::cpu_backend
