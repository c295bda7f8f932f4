#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const float shift = 7;
layout(constant_id = 1) const bool shifts = true;
layout(constant_id = 2) const bool negates = false;
layout(push_constant) uniform Parameters { uint first_group; float factor; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };

void main() {
  const uint i = first_group * 64 + gl_GlobalInvocationID.x;
  if (i < y.length()) y[i] = (negates ? -1 : 1) * (a[i] + factor * b[i] + (shifts ? shift : 0));
}
