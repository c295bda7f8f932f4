// Each row of elementwise.def that takes T as a function, row_Add and so on. Those that are not called cost nothing.

#include "formula.glsl"

#define KEEP(code) code
#define SKIP(code)
#ifdef VARIANT_int
#define IN_real SKIP
#define IN_logic KEEP
#define IN_bits KEEP
#define IN_integer KEEP
#else
#define IN_real KEEP
#define IN_logic SKIP
#define IN_bits SKIP
#define IN_integer SKIP
#endif
#define IN_number KEEP
#define IN_comparison KEEP
#define IN_choice KEEP

#define REEL_ROW(Type, name, arity, domain, cost, expression) \
  T row_##Type(T a, T b, T c, T d) {                    \
    precise T y = T(0);                                 \
    IN_##domain(y = expression);                        \
    return y;                                           \
  }
#include "reel/kernels/elementwise.def"
#undef REEL_ROW
