// What the pools share. They fold for each element of their result.

#include "window.glsl"

Divisor channels = divisor_parameter();

uint image;
uint channel;
ivec3 position;

// Finds element i of a result whose images have `size`.
void visit(uint i, Extent size) {
  channel = take(i, channels);
  position = take(i, size);
  image = i;
}

// The index of this image's and channel's element at `where`.
uint element_at(ivec3 where, Extent size) { return pixel(image, where, size) * channels.value + channel; }

// Where tap i of the window at `position` lies in the input.
ivec3 tap_position(uint i) { return corner(position) + take(i, taps) * values(dilation); }

// How many taps of the window at an output position are not padding.
float real_taps(ivec3 where) {
  const ivec3 start = corner(where);
  const ivec3 first = quotient(max(values(dilation) - 1 - start, 0), dilation);
  const ivec3 last = min(quotient(values(in_size) - 1 - start, dilation), values(taps) - 1);
  const vec3 count = vec3(last - first + 1);
  return count.x * count.y * count.z;
}
