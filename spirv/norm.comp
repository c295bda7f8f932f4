#version 450
#extension GL_GOOGLE_include_directive : require

// Batch normalization with given statistics. Packed and plain run the same unfused arithmetic on each element.

#include "common/kernel.glsl"
#include "common/walk.glsl"

INPUT(0, x)
INPUT(1, mean)
INPUT(2, variance)
INPUT(3, scale)
INPUT(4, offset)
OUTPUT(5, y)
// In training these lie as the mean does, and the second stands for the variance.
INPUT(6, rest)
INPUT(7, inverse_deviation)
float epsilon = float_parameter();
// A bit for each input that moves along a row.
CONSTANT(0, uint, moving);
WALK(1, walk, 5);

#define FETCH(k, tensor) ((moving >> k & 1) != 0 ? tensor##_lanes(locate(walk, i, k)) : vec4(tensor(locate(walk, i, k))))

void compute(uint i) {
  precise vec4 spread = FETCH(2, variance) + epsilon;
  // inversesqrt is undefined from zero down.
  precise vec4 factor = mix(mix(vec4(NAN), vec4(INFINITY), equal(spread, vec4(0))), inversesqrt(spread), greaterThan(spread, vec4(0)));
  if (rest_given) factor = FETCH(1, inverse_deviation);
  if (scale_given) factor *= FETCH(3, scale);
  precise vec4 result = FETCH(0, x) - FETCH(1, mean);
  if (rest_given) result -= FETCH(1, rest);
  result *= factor;
  if (offset_given) result += FETCH(4, offset);
  set_y_lanes(i, result);
}

#include "common/map.glsl"
