// What the formulas of elementwise.def may call.

T select(bool condition, T x, T y) { return condition ? x : y; }
T truth(bool condition) { return condition ? T(1) : T(0); }

#ifdef VARIANT_int

// On magnitudes: a zero divisor, an overflow and a negative remainder are all undefined in SPIR-V.
int floor_divide(int a, int b) {
  if (b == 0) return 0;
  const int q = int(uint(abs(a)) / uint(abs(b)));
  return (a < 0) == (b < 0) ? q : -q - int(-q * b != a);
}

int floor_mod(int a, int b) { return b == 0 ? 0 : a - floor_divide(a, b) * b; }

int integer_pow(int a, int b) {
  if (b < 0) return abs(a) != 1 ? 0 : (b & 1) != 0 ? a : 1;
  int y = 1;
  for (; b != 0; b >>= 1, a *= a) y = (b & 1) != 0 ? y * a : y;
  return y;
}

// So is a shift by the width or more.
int left_shift(int a, int count) { return uint(count) < 32 ? a << count : 0; }
int right_shift(int a, int count) { return a >> min(uint(count), 31u); }

#define pow integer_pow
#define floor int
#define ceil int
#define round_even int

#else

#include "divide.glsl"
#include "math.glsl"

float floor_mod(float a, float b) {
  const float rest = real_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// A GPU's quotient may be a few units off, and 6 / 3 below 2. The exact remainder settles it.
float floor_divide(float a, float b) {
  const float q = a / b;
  if (is_inf(b) || !(abs(q) < 2097152.0)) return floor(q);
  const float rest = real_fmod(a, b);
  return roundEven((a - rest) / b) - truth(rest != 0 && (rest < 0) != (b < 0));
}

#define round_even roundEven
#define sqrt real_sqrt

#ifdef VARIANT_simple

// Drivers inline every function before they drop the rows that a pipeline does not use, which takes most of
// the time to compile one. So the rows that need none of these have a module without them.
#define ABSENT(x) NAN
#define ABSENT_2(x, y) NAN
#define floor_divide ABSENT_2
#define floor_mod ABSENT_2
#define pow ABSENT_2
#define atan2 ABSENT_2
#define exp ABSENT
#define expm1 ABSENT
#define log ABSENT
#define log1p ABSENT
#define sin ABSENT
#define cos ABSENT
#define tan ABSENT
#define asin ABSENT
#define acos ABSENT
#define atan ABSENT
#define sinh ABSENT
#define cosh ABSENT
#define tanh ABSENT
#define asinh ABSENT
#define acosh ABSENT
#define atanh ABSENT
#define erf ABSENT
#define erfc ABSENT

#else

#define pow real_pow
#define exp real_exp
#define expm1 real_expm1
#define log real_log
#define log1p real_log1p
#define sin real_sin
#define cos real_cos
#define tan real_tan
#define asin real_asin
#define acos real_acos
#define atan real_atan
#define atan2 real_atan2
#define sinh real_sinh
#define cosh real_cosh
#define tanh real_tanh
#define asinh real_asinh
#define acosh real_acosh
#define atanh real_atanh
#define erf real_erf
#define erfc real_erfc

#endif
#endif
