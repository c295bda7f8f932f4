#version 450
#extension GL_GOOGLE_include_directive : require

// Sums stretches of updates in sorted order. With `starts` a stretch is what one slice receives; without, it is one
// of the blocks whose sums let a slice with many updates take them in long steps.

#include "common/kernel.glsl"

INPUT(0, updates)
INT_INPUT(1, order)
INT_INPUT(2, starts)
INPUT(3, blocks)
OUTPUT(4, sums)
Divisor outer = divisor_parameter();
Divisor stretches = divisor_parameter();
Divisor inner = divisor_parameter();
uint count = uint_parameter();
Divisor block = divisor_parameter();

// What rounding has taken from the total so far is kept in `lost` (Knuth's two-sum), so that the error does not grow
// with the number of terms.
void add(inout T4 total, inout T4 lost, T4 term) {
  precise T4 next = total + term;
  precise T4 added = next - total;
  precise T4 error = (total - (next - added)) + (term - added);
  total = next;
  lost += error;
}

void compute(uint i) {
  uint table = i;
  const uint column = take(table, inner);
  const uint stretch = take(table, stretches);
  const uint row = quotient(table, outer);
  uint at = stretch * block.value;
  uint end = at + block.value;
  if (starts_given) {
    at = starts(row * (stretches.value + 1) + stretch);
    end = starts(row * (stretches.value + 1) + stretch + 1);
  }
  T4 total = T4(0);
  T4 lost = T4(0);
  while (at < end) {
    const uint whole = quotient(at, block);
    if (blocks_given && whole * block.value == at && at + block.value <= end) {
      add(total, lost, blocks_lanes((table * quotient(count, block) + whole) * inner.value + column));
      at += block.value;
    } else {
      add(total, lost, updates_lanes((table * count + order(row * count + at)) * inner.value + column));
      ++at;
    }
  }
  // An infinite total makes what was lost NaN.
  [[unroll]] for (int k = 0; k < 4; ++k) total[k] += is_nan(lost[k]) || is_inf(lost[k]) ? T(0) : lost[k];
  set_sums_lanes(i, total);
}

#include "common/map.glsl"
