// Real functions with a small relative error over their whole range, and C's results for NaN and infinity.
// Vulkan promises neither for the built-in ones: its log and sin have only an absolute bound, and its atan may be
// off by 4,096 units in the last place.

const float pi = 3.14159265358979;

float with_sign(float magnitude, float source) {
  return uintBitsToFloat((floatBitsToUint(magnitude) & 0x7fffffffu) | (floatBitsToUint(source) & 0x80000000u));
}

bool sign_bit(float x) { return floatBitsToInt(x) < 0; }

// 2^n for n from -126 to 127.
float power_of_two(int n) { return intBitsToFloat((n + 127) << 23); }

float real_sqrt(float x) { return x < 0 || is_nan(x) ? NAN : x == 0 || is_inf(x) ? x : sqrt(x); }

float real_exp(float x) {
  const float bounded = clamp(x, -104.0, 89.0);
  const float n = roundEven(bounded * 1.44269504089);
  precise float rest = (bounded - n * 0.693359375) + n * 2.12194440e-4;  // log(2) in two parts; the first product is exact.
  precise float y = exp2(rest * 1.44269504089) * power_of_two(int(n) >> 1) * power_of_two(int(n) - (int(n) >> 1));
  return is_nan(x) ? x : x > 88.7228394 ? INFINITY : y;
}

float real_expm1(float x) {
  float series = 1;
  [[unroll]] for (int k = 8; k > 1; --k) series = 1 + series * x * (1.0 / k);
  return abs(x) < 0.5 ? x * series : real_exp(x) - 1;
}

// s (1 + q/3 + q^2/5 + ...): atanh(s) for q = s^2 and atan(s) for q = -s^2, where |s| < 0.42.
float odd_series(float s, float q) {
  float series = 0;
  [[unroll]] for (int k = 17; k > 1; k -= 2) series = (series + 1.0 / k) * q;
  return s + s * series;
}

float real_log(float x) {
  // x = m 2^e with m from sqrt(1/2) to sqrt(2). A denormal is the integer of its bits, times 2^-149.
  const bool denormal = floatBitsToUint(x) < 0x00800000u;
  const int bits = denormal ? floatBitsToInt(float(floatBitsToInt(x))) : floatBitsToInt(x);
  const int e = (bits - 0x3f3504f3) >> 23;
  const float m = intBitsToFloat(bits - (e << 23));
  const float s = (m - 1) / (m + 1);
  const float y = float(denormal ? e - 149 : e) * 0.69314718056 + 2 * odd_series(s, s * s);
  if (floatBitsToUint(x) << 1 == 0) return -INFINITY;
  return sign_bit(x) || is_nan(x) ? NAN : is_inf(x) ? x : y;
}

float real_log1p(float x) {
  const float s = x / (2 + x);
  return abs(x) < 0.5 ? 2 * odd_series(s, s * s) : real_log(1 + x);
}

float real_pow(float a, float b) {
  const bool whole = floor(b) == b;
  const bool odd = whole && abs(b) < 16777216.0 && (int(b) & 1) != 0;
  float y = real_exp(b * real_log(abs(a)));
  if (whole && abs(b) < 32) {  // By multiplying, so that 2^3 is exactly 8.
    float square = abs(a);
    y = 1;
    [[unroll]] for (int bit = 1; bit < 32; bit *= 2) {
      y = (int(abs(b)) & bit) != 0 ? y * square : y;
      square *= square;
    }
    y = b < 0 ? 1 / y : y;
  }
  if (a == 1 || b == 0 || (a == -1 && is_inf(b))) return 1;
  if (a < 0 && !whole && !is_inf(a)) return NAN;
  return odd ? with_sign(y, a) : y;
}

// The sine and cosine. |x| is reduced by Payne and Hanek's method, which is right for every float: of the bits
// of 2/pi, only 96 reach the quadrant and the fraction that follows it.
vec2 sin_cos(float x) {
  const uint two_over_pi[8] = {0, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};
  const uint mantissa = (floatBitsToUint(x) & 0x7fffffu) | 0x800000u;
  const uint first_bit = clamp(bitfieldExtract(floatBitsToUint(x), 23, 8), 126u, 254u) - 120;
  uvec4 words = uvec4(0);
  [[unroll]] for (uint k = 0; k < 5; ++k) {
    if (first_bit / 32 == k) words = uvec4(two_over_pi[k], two_over_pi[k + 1], two_over_pi[k + 2], two_over_pi[k + 3]);
  }
  const uvec3 bits = words.xyz << (first_bit % 32) | words.yzw >> 1 >> (31 - first_bit % 32);
  uvec3 high, low;
  umulExtended(uvec3(mantissa), bits, high, low);
  uint carry;
  const uint middle = uaddCarry(low.y, high.z, carry);
  const uint top = low.x + high.y + carry;
  const float fraction = float(int(top << 2 | middle >> 30)) + float(middle << 2) * power_of_two(-32);

  const bool small = abs(x) < pi / 4;
  const uint quadrant = small ? 0 : (top + (1u << 29)) >> 30;
  const float r = small ? abs(x) : fraction * (pi / 2 * power_of_two(-32));
  vec2 y = vec2(1);
  [[unroll]] for (int k = 10; k > 0; k -= 2) y = 1 - y * (r * r) * vec2(1.0 / (k * (k + 1)), 1.0 / (k * (k - 1)));
  y.x *= r;
  y = (quadrant & 1) != 0 ? vec2(y.y, -y.x) : y;
  y = (quadrant & 2) != 0 ? -y : y;
  return is_nan(x) || is_inf(x) ? vec2(NAN) : vec2(sign_bit(x) ? -y.x : y.x, y.y);
}

float real_sin(float x) { return sin_cos(x).x; }
float real_cos(float x) { return sin_cos(x).y; }

float real_tan(float x) {
  const vec2 y = sin_cos(x);
  return y.x / y.y;
}

float real_atan2(float y, float x) {
  const float large = max(abs(x), abs(y));
  const float small = min(abs(x), abs(y));
  const float scale = large > 1e30 ? 0.25 : 1.0;  // Division is accurate only below 2^126.
  precise float t = large == 0 ? 0.0 : small == large ? 1.0 : (small * scale) / (large * scale);
  const bool far = t > 0.41421356;
  const float s = far ? (t - 1) / (t + 1) : t;
  float angle = odd_series(s, -s * s) + (far ? pi / 4 : 0.0);
  angle = abs(y) > abs(x) ? pi / 2 - angle : angle;
  angle = sign_bit(x) ? pi - angle : angle;
  return is_nan(x) || is_nan(y) ? NAN : with_sign(angle, y);
}

float real_atan(float x) { return real_atan2(x, 1); }

// sqrt(1 - x^2), without cancelling near 1.
float complement(float x) {
  precise float square = (1 - x) * (1 + x);
  return real_sqrt(square);
}

float real_asin(float x) { return real_atan2(x, complement(x)); }
float real_acos(float x) { return real_atan2(complement(x), x); }

float real_cosh(float x) {
  const float root = real_exp(abs(x) / 2);  // e^|x| overflows before its half does.
  precise float y = (0.5 * root) * root + (abs(x) < 20 ? 0.5 / (root * root) : 0.0);
  return y;
}

float real_sinh(float x) {
  const float e = real_expm1(abs(x));
  return with_sign(abs(x) < 20 ? 0.5 * (e + e / (e + 1)) : real_cosh(x), x);
}

float real_tanh(float x) {
  const float e = real_expm1(2 * abs(x));
  return with_sign(abs(x) > 9.1 ? 1.0 : e / (e + 2), x);
}

float real_asinh(float x) {
  const float a = abs(x);
  const bool huge = a > 1e9;
  return with_sign(real_log1p(huge ? a : a + a * a / (1 + sqrt(1 + a * a))) + (huge ? 0.69314718056 : 0.0), x);
}

float real_acosh(float x) {
  precise float t = x - 1;
  const bool huge = x > 1e9;
  return x < 1 ? NAN : real_log1p(huge ? x : t + real_sqrt(t * (t + 2))) + (huge ? 0.69314718056 : 0.0);
}

float real_atanh(float x) {
  const float a = abs(x);
  return a > 1 ? NAN : with_sign(a == 1 ? INFINITY : 0.5 * real_log1p(2 * a / (1 - a)), x);
}

// erfc(|x|) = t exp(p(t) - x^2) with t = 2 / (2 + |x|). p is the Chebyshev fit of Press and others, good to 1.2e-7.
float real_erfc(float x) {
  const float fit[10] = {0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807,
                         -0.18628806, 0.09678418, 0.37409196, 1.00002368, -1.26551223};
  const float a = min(abs(x), 11.0);
  const float t = 2 / (2 + a);
  float p = 0;
  [[unroll]] for (int k = 0; k < 10; ++k) p = p * t + fit[k];
  const float y = t * real_exp(p - a * a);
  return is_nan(x) ? x : x < 0 ? 2 - y : y;
}

float real_erf(float x) {
  float series = 1;
  [[unroll]] for (int k = 6; k > 0; --k) series = 1 - series * (x * x) * ((2.0 * k - 1) / (k * (2.0 * k + 1)));
  return abs(x) < 0.5 ? 1.12837916710 * x * series : with_sign(1 - real_erfc(abs(x)), x);
}

// C's fmod, which is exact: long division of the mantissas, eight bits at a time.
float real_fmod(float a, float b) {
  if (is_nan(a) || is_nan(b) || is_inf(a) || b == 0) return NAN;
  if (abs(a) < abs(b)) return a;
  const uvec2 bits = floatBitsToUint(abs(vec2(a, b)));
  const uvec2 exponent = max(bits >> 23, 1u);
  const uvec2 mantissa = bits - ((exponent - 1) << 23);
  uint rest = mantissa.x % mantissa.y;
  for (uint left = exponent.x - exponent.y; left > 0; left -= min(left, 8u)) rest = (rest << min(left, 8u)) % mantissa.y;
  precise float y = float(rest) * power_of_two(-23) * power_of_two(int(exponent.y) - 127);
  return with_sign(y, a);
}
