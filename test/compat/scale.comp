#version 450

layout(local_size_x = 64) in;
layout(push_constant) uniform Parameters { uint first_group; float factor; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };

void main() {
  const uint i = first_group * 64 + gl_GlobalInvocationID.x;
  if (i < y.length()) y[i] = factor * x[i];
}
