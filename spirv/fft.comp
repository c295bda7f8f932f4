#version 450
#extension GL_GOOGLE_include_directive : require

// One pass of Stockham's algorithm, from x [rows, radix, count, width] to y [rows, count, radix, width]. A thread
// transforms `radix` points: y[p, j] = w^(p j) sum over k of x[k, p] w^(count j k), with w^(radix count) = 1.

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
OUTPUT(1, y)
Divisor width = divisor_parameter();
Divisor count = divisor_parameter();
float direction = float_parameter();
float scale = float_parameter();
CONSTANT(0, uint, radix);

const uint largest_radix = 7;

vec2 times(vec2 a, vec2 b) { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// e^(direction 2 pi i k / n), for k < n. Whole quarter turns come off in integers, and cost no accuracy.
vec2 root(uint k, uint n) {
  const uint quarters = 4 * k / n;
  vec2 z = sin_cos(1.5707963267948966 * (float(4 * k - quarters * n) / float(n))).yx;
  if ((quarters & 1) != 0) z = vec2(-z.y, z.x);
  if ((quarters & 2) != 0) z = -z;
  return vec2(z.x, direction * z.y);
}

void main() {
  if (thread >= element_count) return;
  uint row = thread;
  const uint q = take(row, width);
  const uint p = take(row, count);

  vec2 points[largest_radix];
  [[unroll]] for (uint k = 0; k < radix; ++k) {
    const uint at = 2 * (((row * radix + k) * count.value + p) * width.value + q);
    points[k] = vec2(x(at), x(at + 1));
  }
  [[unroll]] for (uint j = 0; j < radix; ++j) {
    vec2 term = points[0];
    [[unroll]] for (uint k = 1; k < radix; ++k) term += times(points[k], root(j * k % radix, radix));
    term = times(term, root(p * j, radix * count.value)) * scale;
    const uint at = 2 * (((row * count.value + p) * radix + j) * width.value + q);
    set_y(at, term.x);
    set_y(at + 1, term.y);
  }
}
