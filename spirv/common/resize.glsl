// (i scale + shift) / divisor, exactly; 0 where that is negative. Both directions of a resize have this form.

// Whether the numerator can pass 31 bits. The quotient never passes 32.
CONSTANT(0, bool, wide);

struct Ratio {
  uint scale;
  uint shift;
  Divisor divisor;
};

Ratio ratio_parameter() { return Ratio(uint_parameter(), uint_parameter(), divisor_parameter()); }

uint apply(Ratio ratio, uint i) {
  if (!wide) return quotient(max(int(i * ratio.scale + ratio.shift), 0), ratio.divisor);
  uint high, low, carry;
  umulExtended(i, ratio.scale, high, low);
  low = uaddCarry(low, ratio.shift, carry);
  high += carry + uint(int(ratio.shift) >> 31);
  if (int(high) < 0) return 0;
  for (int bit = 0; bit < 32; ++bit) {  // Long division: the quotient moves into `low` as the numerator leaves it.
    high = high << 1 | low >> 31;
    low = low << 1 | uint(high >= ratio.divisor.value);
    high -= (low & 1) * ratio.divisor.value;
  }
  return low;
}

// A position between pixels: the one at or before it, and how far it is towards the next.
struct Between {
  uint pixel;
  float fraction;
};

// Where output pixel i samples an axis of `size` pixels. The remainder is exact, though its terms may wrap.
Between sample_at(Ratio ratio, uint i, uint size) {
  const uint pixel = apply(ratio, i);
  if (pixel >= size - 1) return Between(size - 1, 0.0);
  const int remainder = int(i * ratio.scale + ratio.shift - pixel * ratio.divisor.value);
  return Between(pixel, float(max(remainder, 0)) / float(ratio.divisor.value));
}
