#pragma once

// What the SIMD and the scalar loops share to compile the formulas of elementwise.def.

/// A `REEL_ROW` that makes a row a struct, in a namespace that holds the prelude.
#define REEL_DEFINE_FORMULA(Type, name, operands, domain, cost, ...)                         \
  struct Type : reel::cpu_backend::domains::domain {                                         \
    static constexpr bool cheap = reel::cpu_backend::is_cheap::cost;                         \
    static constexpr int arity = operands;                                                   \
    template <class T>                                                                       \
    [[gnu::always_inline]] static T compute(T a, [[maybe_unused]] T b, [[maybe_unused]] T c, \
                                            [[maybe_unused]] T d) {                          \
      return __VA_ARGS__;                                                                    \
    }                                                                                        \
  };

namespace reel::cpu_backend {

/// The types that the formulas of each domain are compiled for. Bools are computed as int32.
namespace domains {
template <bool Reals, bool Integers>
struct Takes {
  static constexpr bool takes_reals = Reals;
  static constexpr bool takes_integers = Integers;
};
using real = Takes<true, false>;
using number = Takes<true, true>;
using comparison = number;
using choice = number;
using logic = Takes<false, true>;
using bits = logic;
using integer = logic;
}  // namespace domains

/// By the name of a cost.
namespace is_cheap {
inline constexpr bool cheap = true;
inline constexpr bool costly = false;
}  // namespace is_cheap

/// The remainder with the sign of `b`, and the quotient that goes with it, for float and double.
template <class T>
T real_floor_mod(T a, T b);
template <class T>
T real_floor_divide(T a, T b);

}  // namespace reel::cpu_backend
