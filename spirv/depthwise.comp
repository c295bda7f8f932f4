#version 450
#extension GL_GOOGLE_include_directive : require

// A convolution with a group for each channel, or its input's gradient. Neighbouring threads take neighbouring
// channels. It is packed only with a multiplier of 1.

#include "common/kernel.glsl"

INPUT(0, source)
INPUT(1, weights)
INPUT(2, bias)
OUTPUT(3, target)
#include "common/window.glsl"
Divisor target_channels = divisor_parameter();
Divisor multiplier = divisor_parameter();
#include "common/epilogue.glsl"
CONSTANT(1, bool, transposed);
// A small window has its sizes here too, so that the driver can unroll the loops. Otherwise they are 0.
CONSTANT(2, uint, fixed_height);
CONSTANT(3, uint, fixed_width);

// Along one axis, the position in the source that `tap` joins with `position` in the target, if there is one.
bool joins(int axis, int position, uint tap, Divisor step, out uint found) {
  const int reach = int(tap) * values(dilation)[axis] - before[axis];
  if (!transposed) {
    found = position * int(step.value) + reach;
    return found < uint(values(in_size)[axis]);
  }
  found = quotient(max(position - reach, 0), step);
  return int(found * step.value) == position - reach && found < uint(values(out_size)[axis]);
}

void compute(uint i) {
  uint image = i;
  const uint channel = take(image, target_channels);
  const ivec3 position = transposed ? take(image, in_size) : take(image, out_size);
  const uvec3 size = uvec3(transposed ? values(out_size) : values(in_size));
  // The channels of the filter, and those of the source that reach this one.
  const uint copies = lanes == 4 || !transposed ? 1 : multiplier.value;
  const uint filter_channels = target_channels.value * copies;
  const uint source_channels = transposed ? filter_channels : quotient(filter_channels, multiplier);
  const uint source_channel = transposed ? channel * copies : quotient(channel, multiplier);
  const uint height = fixed_height != 0 ? fixed_height : taps.y.value;
  const uint width = fixed_width != 0 ? fixed_width : taps.z.value;

  vec4 total = bias_given ? bias_lanes(channel) : vec4(0);
  for (uint d = 0; d < taps.x.value; ++d) {
    uvec3 at = uvec3(0);
    if (volumetric && !joins(0, position.x, d, stride.x, at.x)) continue;
    for (uint h = 0; h < height; ++h) {
      const bool real_row = joins(1, position.y, h, stride.y, at.y);
      const uint row = ((image * size.x + at.x) * size.y + at.y) * size.z;
      for (uint w = 0; w < width; ++w) {
        if (joins(2, position.z, w, stride.z, at.z) && real_row) {
          const uint from = (row + at.z) * source_channels + source_channel;
          const uint weight = ((d * height + h) * width + w) * filter_channels + channel * copies;
          for (uint m = 0; m < copies; ++m) total += source_lanes(from + m) * weights_lanes(weight + m);
        }
      }
    }
  }
  set_target_lanes(i, apply_epilogue(total, channel, i));
}

#include "common/map.glsl"
