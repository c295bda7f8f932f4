#pragma once

#include <mutex>

#include <reel/backend.hpp>

#include "products/matrix_unit.hpp"
#include "simd/isa.hpp"
#include "thread_pool.hpp"
#include "visit.hpp"

namespace reel::cpu_backend {

/// A CPU device: its threads, its instruction set and its kernels.
class CpuBackend final : public Backend {
 public:
  CpuBackend(BackendInfo info, Isa isa, int threads);

  /// The backend that a CPU kernel was called on.
  static CpuBackend& of(const KernelCall& call) noexcept { return static_cast<CpuBackend&>(call.backend); }

  ThreadPool& threads() noexcept { return threads_; }
  Isa isa() const noexcept { return isa_; }

  /// A family of loops from simd/, built for this device's instruction set.
  template <class Loops>
  const Loops& loops() const noexcept {
#if defined(__x86_64__)
    if (isa_ == Isa::avx512) return Loops::template get<Isa::avx512>();
    if (isa_ == Isa::avx2) return Loops::template get<Isa::avx2>();
#endif
    return Loops::template get<Isa::baseline>();
  }

  /// Opens it when it is first needed.
  const MatrixUnit& matrix_unit();
  /// For tests, with a model of one. No product may be under way.
  void set_matrix_unit(const MatrixUnit& unit);

  void copy(const Tensor& from, const Tensor& to) override;
  void launch(const BoundKernel& kernel) override;

 private:
  Isa isa_;
  ThreadPool threads_;
  std::once_flag matrix_unit_opened_;
  MatrixUnit matrix_unit_;
};

}  // namespace reel::cpu_backend
