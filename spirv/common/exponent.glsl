// Floats whose binary exponent is kept apart, for products that would leave the range on their way.

// The mantissa of x, from 1 to 2. Its exponent is added to `exponent`. Zero, infinity and NaN stay as they are.
float split_exponent(float x, inout int exponent) {
  const uint bits = floatBitsToUint(x);
  const int field = int(bits >> 23 & 0xffu);
  if (field == 0 || field == 255) return x;
  exponent += field - 127;
  return uintBitsToFloat(bits & 0x807fffffu | 0x3f800000u);
}

// x 2^exponent. ldexp is undefined beyond the range.
float join_exponent(float x, int exponent) {
  const uint bits = floatBitsToUint(split_exponent(x, exponent));
  if ((bits >> 23 & 0xffu) != 127) return x;
  const uint magnitude = exponent > 127 ? 0x7f800000u : exponent < -126 ? 0 : bits & 0x7fffffu | uint(exponent + 127) << 23;
  return uintBitsToFloat(bits & 0x80000000u | magnitude);
}

// Integers wrap around, and have no exponent.
int split_exponent(int x, inout int exponent) { return x; }
int join_exponent(int x, int exponent) { return x; }
