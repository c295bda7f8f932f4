#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <reel/kernel.hpp>
#include <reel/ops/operand.hpp>

namespace reel::kernels {

/// What a row of the element-wise table computes with, and what it gives.
enum class Domain : std::uint8_t {
  real,        ///< Floats. Integers and bools become float32.
  number,      ///< Floats and integers. Bools become int32.
  comparison,  ///< Floats, integers and bools. The formula gives 0 or 1, which is stored as a bool.
  logic,       ///< Bools, which the formula sees as int32.
  bits,        ///< Integers and bools.
  integer,     ///< Integers. Bools become int32.
  choice,  ///< Floats, integers and bools, but the first operand is a bool that the formula sees as 0 or 1.
};

/// What a formula costs beside the loads and the store around it.
enum class Cost : std::uint8_t {
  cheap,   ///< A few instructions. Its SIMD loop is unrolled, and Vulkan runs it in a shader that is quick to
           ///< compile.
  costly,  ///< It calls a transcendental function, `floor_divide` or `floor_mod`, which that shader lacks.
};

/// The rows of elementwise.def. Their numbers may change from one release to the next.
enum class Formula : std::uint8_t {
#define REEL_ROW(Type, ...) Type,
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
};

/// A row, less its formula.
struct Row {
  std::string_view name;
  int arity;
  Domain domain;
  Cost cost;
};

/// Every row, in the order of `Formula`.
inline constexpr std::array rows{
#define REEL_ROW(Type, name, arity, domain, cost, ...) Row{#name, arity, Domain::domain, Cost::cost},
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
};

/// The row of `formula`.
constexpr const Row& row_of(Formula formula) { return rows[static_cast<std::size_t>(formula)]; }

/// The most operands that a row has.
inline constexpr int max_arity = 4;

/// What all element-wise descriptors share. Their inputs broadcast and are of `dtype`, the condition of a
/// choice aside. An absent input is a C++ number, whose value is in `constants`.
struct REEL_API Elementwise {
  static constexpr bool in_place = true;
  Formula formula{};
  DType dtype = DType::float32;
  std::array<double, max_arity> constants{};
  TensorSpec infer(Inputs inputs) const;
  /// It tells the two zeros apart.
  bool operator==(const Elementwise& other) const {
    using Bits = std::array<std::uint64_t, max_arity>;
    return formula == other.formula && dtype == other.dtype &&
           std::bit_cast<Bits>(constants) == std::bit_cast<Bits>(other.constants);
  }
};

/// The descriptor of one row: `kernels::Add`, `kernels::Relu`, ...
template <Formula F>
struct Map : Elementwise {
  static constexpr Formula row = F;
  static constexpr std::string_view name = row_of(F).name;
};

#define REEL_ROW(Type, ...) using Type = Map<Formula::Type>;
#include <reel/kernels/elementwise.def>
#undef REEL_ROW

/// Calls `f(K{})` for the descriptor `K` of every row.
template <class F>
void for_each_row(const F& f) {
#define REEL_ROW(Type, ...) f(Type{});
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
}

}  // namespace reel::kernels

namespace reel::detail {

/// Promotes the operands and runs a row. `type` is its descriptor's.
REEL_API Tensor apply(const KernelType& type, kernels::Formula formula, std::span<Operand> operands);
/// The same for a row that is known only at run time.
REEL_API Tensor apply(kernels::Formula formula, std::span<Operand> operands);
/// The type of a row's descriptor.
REEL_API const KernelType& row_type(kernels::Formula formula) noexcept;
/// The reverse; absent for any other kernel.
REEL_API std::optional<kernels::Formula> formula_of(const KernelType& type);

/// Runs the row `K` as an op: `apply<kernels::ReluGrad>(dy, y)`.
template <class K, class... Operands>
Tensor apply(Operands&&... operands) {
  static_assert(sizeof...(Operands) == kernels::row_of(K::row).arity);
  std::array<Operand, sizeof...(Operands)> list{Operand(std::forward<Operands>(operands))...};
  return apply(kernel_type<K>, K::row, list);
}

}  // namespace reel::detail
