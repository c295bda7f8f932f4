// The window of a convolution or pool, from `window_of`. It takes constant 0.

// Without it the first of the three axes has size 1, is not passed, and costs nothing.
CONSTANT(0, bool, volumetric);

// A Divisor for each axis.
struct Extent {
  Divisor x, y, z;
};

Extent extent_parameter() {
  Extent extent;
  extent.x = Divisor(1, 1, 0);
  if (volumetric) extent.x = divisor_parameter();
  extent.y = divisor_parameter();
  extent.z = divisor_parameter();
  return extent;
}

ivec3 padding_parameter() {
  ivec3 padding = ivec3(0);
  [[unroll]] for (int axis = volumetric ? 0 : 1; axis < 3; ++axis) padding[axis] = int(uint_parameter());
  return padding;
}

Extent in_size = extent_parameter();
Extent out_size = extent_parameter();
Extent taps = extent_parameter();
Extent stride = extent_parameter();
Extent dilation = extent_parameter();
ivec3 before = padding_parameter();

ivec3 values(Extent e) { return ivec3(e.x.value, e.y.value, e.z.value); }

ivec3 quotient(ivec3 n, Extent e) {
  return ivec3(volumetric ? quotient(n.x, e.x) : 0, quotient(n.y, e.y), quotient(n.z, e.z));
}

// Takes three coordinates off the row-major index i.
ivec3 take(inout uint i, Extent e) {
  ivec3 position = ivec3(0);
  position.z = int(take(i, e.z));
  position.y = int(take(i, e.y));
  if (volumetric) position.x = int(take(i, e.x));
  return position;
}

bool inside(ivec3 position, Extent e) { return all(lessThan(uvec3(position), uvec3(values(e)))); }

// The row-major index of a position in an image. It is linear, also outside the image.
uint pixel(uint image, ivec3 position, Extent e) {
  return ((image * e.x.value + position.x) * e.y.value + position.y) * e.z.value + position.z;
}

// Where the first tap of an output position lies in the input.
ivec3 corner(ivec3 position) { return position * values(stride) - before; }
