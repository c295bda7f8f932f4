#include "backend.hpp"

#include <utility>

#include <reel/detail/float_mode.hpp>
#include <reel/portable_kernels.hpp>

#include "copy.hpp"
#include "families.hpp"

namespace reel::cpu_backend {

// Each is defined in FAMILY.cpp.
#define REEL_DECLARE(family) void add_##family##_kernels(KernelTable& table);
REEL_FAMILIES(REEL_DECLARE)
#undef REEL_DECLARE

CpuBackend::CpuBackend(BackendInfo info, Isa isa, int threads)
    : Backend(std::move(info)), isa_(isa), threads_(threads) {
  add_portable_kernels(kernels());
#define REEL_ADD(family) add_##family##_kernels(kernels());
  REEL_FAMILIES(REEL_ADD)
#undef REEL_ADD
}

const MatrixUnit& CpuBackend::matrix_unit() {
  std::call_once(matrix_unit_opened_, [this] { matrix_unit_ = open_matrix_unit(*this); });
  return matrix_unit_;
}

void CpuBackend::set_matrix_unit(const MatrixUnit& unit) {
  std::call_once(matrix_unit_opened_, [] {});
  matrix_unit_ = unit;
}

void CpuBackend::copy(const Tensor& from, const Tensor& to) {
  Walk<2> walk;
  for (int axis = 0; axis < to.rank(); ++axis)
    walk.add(to.shape()[axis], {from.strides()[axis], to.strides()[axis]});
  copy_elements(*this, walk, size_of(to.dtype()), storage::address(from), storage::address(to));
}

void CpuBackend::launch(const BoundKernel& kernel) {
  const detail::FloatMode mode(detail::FloatMode::Denormals::flush);
  kernel();
}

}  // namespace reel::cpu_backend
