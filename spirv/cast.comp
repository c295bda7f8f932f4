#version 450
#extension GL_GOOGLE_include_directive : require

// Between any two dtypes but float64, by the rules of reel::cast. Where Vulkan leaves the rounding open, it is done
// on the bits.

#include "common/kernel.glsl"

RAW_INPUT(0, x)
CONSTANT(0, uint, from);
CONSTANT(1, uint, to);
CONSTANT(2, uint, from_bytes);

// reel::DType.
const uint boolean = 0, uint8 = 1, int32 = 2, int64 = 3, float16 = 4, bfloat16 = 5, complex64 = 8;

// value / 2^shift, to nearest with ties to even.
uint shift_rounding(uint value, uint shift) { return (value + (1u << (shift - 1)) - 1 + (value >> shift & 1)) >> shift; }

// A 64-bit integer is its low and high word.
uvec2 negate(uvec2 n) { return uvec2(-n.x, ~n.y + uint(n.x == 0)); }

uint integer_to_float(uvec2 n) {
  const uint negative = n.y & 0x80000000u;
  if (negative != 0) n = negate(n);
  if (n == uvec2(0)) return 0;
  const uint top = n.y != 0 ? 32 + findMSB(n.y) : findMSB(n.x);
  if (n.y == 0) n = n.yx;
  const uint shift = 31 - top % 32;
  const uint leading = n.y << shift | n.x >> 1 >> (31 - shift);
  const uint sticky = uint((leading & 1) != 0 || n.x << shift != 0);
  return negative | (((top + 126) << 23) + shift_rounding(leading >> 1 | sticky, 7));
}

// Truncates, and saturates at `width` bits with a sign.
uvec2 float_to_integer(uint bits, int width) {
  const int top = int(bitfieldExtract(bits, 23, 8)) - 127;
  const bool negative = int(bits) < 0;
  if (top < 0 || is_nan(uintBitsToFloat(bits))) return uvec2(0);
  if (top >= width - 1) {
    const uvec2 highest = width == 64 ? uvec2(~0u, 0x7fffffffu) : uvec2((1u << (width - 1)) - 1, 0);
    return negative ? ~highest : highest;
  }
  const uint leading = bits << 8 | 0x80000000u;
  const uvec2 n = top < 32 ? uvec2(leading >> (31 - top), 0) : uvec2(leading << (top - 31), leading >> (63 - top));
  return negative ? negate(n) : n;
}

uint half_to_float(uint bits) {
  const uint magnitude = bits & 0x7fffu;
  const uint normal = (magnitude << 13) + ((magnitude >= 0x7c00u ? 255u - 31u : 127u - 15u) << 23);
  return (bits & 0x8000u) << 16 | (magnitude < 0x400u ? floatBitsToUint(float(magnitude) * (1.0 / 16777216.0)) : normal);
}

uint float_to_half(uint bits) {
  const uint magnitude = bits & 0x7fffffffu;
  const uint exponent = magnitude >> 23;
  uint result = 0;
  if (exponent > 127 + 15) {
    result = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
  } else if (exponent >= 127 - 14) {
    result = shift_rounding(magnitude - ((127u - 15u) << 23), 13);
  } else if (exponent >= 127 - 25) {
    result = shift_rounding((magnitude & 0x7fffffu) | 0x800000u, 126 - exponent);
  }
  return (bits >> 16 & 0x8000u) | result;
}

uvec2 convert(uvec2 value) {
  const bool whole = from <= int64;
  if (from == int32) value.y = uint(int(value.x) >> 31);
  if (from == float16) value.x = half_to_float(value.x);
  if (from == bfloat16) value.x <<= 16;

  if (to == boolean) return uvec2((whole ? value : value << 1) != uvec2(0), 0);
  if (to <= int64) {
    if (!whole) value = to == uint8 && int(value.x) < 0 ? uvec2(0) : float_to_integer(value.x, to == uint8 ? 9 : to == int32 ? 32 : 64);
    return to == uint8 ? uvec2(value.x & 0xffu, 0) : value;
  }
  const uint bits = whole ? integer_to_float(value) : value.x;
  if (to == float16) return uvec2(float_to_half(bits), 0);
  if (to == bfloat16) return uvec2(is_nan(uintBitsToFloat(bits)) ? bits >> 16 | 0x40u : shift_rounding(bits, 16), 0);
  return uvec2(bits, from == complex64 ? value.y : 0);
}

uvec4 element(uint i) { return uvec4(convert(x(i * from_bytes, from_bytes).xy), 0, 0); }

#include "common/store.glsl"
