#pragma once

#include <array>
#include <cstdint>

#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/fused.hpp>

#include "backend.hpp"
#include "simd/elementwise.hpp"

namespace reel::cpu_backend {

/// Runs the epilogue of a product in place, on blocks of its output that are still in the cache.
template <class T>
class Finisher {
 public:
  Finisher(const KernelCall& call, const kernels::Epilogue& epilogue);
  /// For a `kernels::FusedProduct`.
  Finisher(const KernelCall& call, const kernels::Program& program);
  Finisher(const Finisher&) = delete;
  Finisher& operator=(const Finisher&) = delete;
  ~Finisher() = default;

  /// If it only clamps, as `relu` does, its two bounds; else null. An inner loop can apply those in its
  /// registers, in place of a call.
  const T* bounds() const noexcept { return clamps_ ? bounds_.data() : nullptr; }

  /// For `rows` runs of `length` values that lie `stride` apart, each within one row of the output. They
  /// stand for the output's elements from `place` on.
  void operator()(T* values, const T* place, std::int64_t rows, std::int64_t length,
                  std::int64_t stride) const {
    if (step_count_ > 0) run(values, place - output_, rows, length, stride);
  }

  /// For runs of the output itself, which start at `base + offsets[r]`.
  void operator()(T* base, const std::int64_t* offsets, std::int64_t rows, std::int64_t length) const;

 private:
  static constexpr std::int64_t tile = 4096 / sizeof(T);
  static constexpr std::size_t max_steps = kernels::max_epilogue_steps;

  /// Where a value of the program is.
  struct Place {
    enum class Kind : std::uint8_t {
      block,      ///< In the block, where the product was.
      temporary,  ///< In the tile of step `index`.
      scalar,     ///< At `data`.
      columns,    ///< At `data`, with one for each column.
      elements,   ///< At `data`, in the layout of the output.
    };
    Kind kind;
    std::size_t index;
    const T* data;
  };

  struct Step {
    MapLoop<T> loop;
    std::size_t arity;
    std::array<T, kernels::max_arity> numbers;
    std::array<Place, kernels::max_arity> operands;
    bool in_block;
  };

  void find_bounds(kernels::Formula formula, const std::array<double, kernels::max_arity>& numbers);
  void run(T* values, std::int64_t position, std::int64_t rows, std::int64_t length,
           std::int64_t stride) const;
  void run_tile(T* values, std::int64_t position, std::int64_t rows, std::int64_t length,
                std::int64_t stride) const;

  const T* output_;
  std::int64_t columns_;
  bool reads_columns_ = false;
  bool clamps_ = false;
  std::array<T, 2> bounds_{};
  std::size_t step_count_ = 0;
  /// Only those in use are initialized.
  std::array<Step, max_steps> steps_;
};

}  // namespace reel::cpu_backend
