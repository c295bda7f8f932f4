// The quotient as the CPU rounds it. A GPU multiplies by the reciprocal, so that 41 / 41 may be below 1.

// The leading 12 bits of the mantissa. Products of these, and of what they leave, are exact.
float upper_half(float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }

float divide(float a, float b) {
  // The reciprocal of a huge divisor would be flushed to zero, and so would the lower half of a tiny operand.
  const bool tiny = min(abs(a), abs(b)) < 1e-20 && max(abs(a), abs(b)) < 1e19;
  const float scale = abs(b) > 1e30 ? 1.0 / 4294967296.0 : tiny ? 4294967296.0 * 4294967296.0 : 1.0;
  precise float top = a * scale, bottom = b * scale;
  precise float q = top / bottom;
  // Dekker's product, since Vulkan does not promise that `fma` rounds only once.
  const float q_upper = upper_half(q), bottom_upper = upper_half(bottom);
  precise float q_lower = q - q_upper, bottom_lower = bottom - bottom_upper;
  precise float remainder = top - q_upper * bottom_upper - q_upper * bottom_lower - q_lower * bottom_upper - q_lower * bottom_lower;
  precise float corrected = q + remainder / bottom;
  // So would the correction of a tiny quotient.
  return abs(q) < 1e-28 || is_nan(corrected) || is_inf(corrected) ? q : corrected;
}

int divide(int a, float b) { return int(a / b); }
